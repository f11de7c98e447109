// Talking to the server, and showing what goes wrong where it went wrong.

const one = (selector) => document.querySelector(selector);

async function request(path, body) {
  const headers = { "x-somlens-token": new URLSearchParams(location.search).get("token") };
  const answer = await fetch(path, { method: "POST", headers, body }).catch(() => {
    throw new Error("The app does not answer. If it was stopped, run somlens app again and open the new link.");
  });
  if (!answer.ok) throw new Error(await answer.text());
  return answer;
}

async function ask(action, asked = {}) {
  return (await request(`/${action}`, JSON.stringify(asked))).json();
}

function upload(role, file) {
  const limit = Number(one("#app").dataset.uploadLimit);
  if (file.size > limit) {
    throw new Error(`${file.name} is over the ${limit / 1e6} MB that the app takes. The command somlens fit reads larger files.`);
  }
  return request(`/upload/${role}?name=${encodeURIComponent(file.name)}`, file);
}

async function download(asked) {
  const answer = await request("/file", JSON.stringify(asked));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await answer.blob());
  link.download = decodeURIComponent(answer.headers.get("x-file-name"));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Does some work for `source`. A failure shows in the nearest place for one, and changes nothing else. */
async function attempt(source, work) {
  const place = source.closest("[data-place]") ?? one("#app");
  const problem = () => (place.isConnected && place.id !== "app" ? place.querySelector(".problem") : one(".problem.general"));
  for (const old of [problem(), one(".problem.general")]) old.textContent = "";
  place.ariaBusy = true;
  try {
    await work();
  } catch (error) {
    problem().textContent = error.message;
    problem().scrollIntoView({ block: "nearest" });
  } finally {
    place.ariaBusy = false;
  }
}

/** Replaces a part of the page. The server has escaped every word of the user's in it. */
function fill(part, html) {
  for (const plot of all(part, ".plot")) Plotly.purge(plot);
  part.innerHTML = html;
}
