// From a file to a model: the tabs, the form and the buttons.

let regime; // the one chosen in the report

const OPENERS = {
  async setup() {
    const unfolded = all(document, "[data-fold][open]").map((part) => part.dataset.fold);
    const state = await ask("state");
    fill(one("#setup"), state.setup);
    for (const part of all(document, "[data-fold]")) part.open ||= unfolded.includes(part.dataset.fold);
    return state;
  },
  async report() {
    const html = await ask("report");
    delete one("#report").dataset.ready;
    fill(one("#report"), html);
    await explore(one("#report"), regime);
  },
  trial: () => trial.open({ start: String(regime ?? 0) }),
  use: async () => fill(one("#use"), await ask("use")),
};

/** A tab is built when it is first shown, and keeps what was entered until the model changes. */
async function show(name) {
  for (const tab of all(document, "[data-tab]")) {
    tab.disabled = false;
    tab.ariaCurrent = tab.dataset.tab === name;
    one(`#${tab.dataset.tab}`).hidden = tab.dataset.tab !== name;
  }
  scrollTo(0, 0);
  if (!one(`#${name}`).childElementCount) await OPENERS[name]();
}

function outdate(...names) {
  for (const name of names) fill(one(`#${name}`), "");
}

function showNewModel() {
  regime = undefined;
  delete one("#report").dataset.ready;
  outdate("report", "trial", "use");
  return attempt(one("#app"), () => show("report"));
}

async function noteForm() {
  if (!one("#fit")) return;
  const form = new FormData(one("#fit"));
  await ask("note", { entries: Object.fromEntries([...form.keys()].map((name) => [name, form.getAll(name)])) });
}

async function changeSetup(change) {
  await noteForm();
  await change();
  await OPENERS.setup();
}

async function followFit() {
  const running = (is) => ([one("#progress").hidden, one("#go").disabled] = [!is, is]);
  let task;
  try {
    while ((task = await ask("progress")).state === "running") {
      running(true);
      one("#stage").textContent = `${task.stage}…`;
      if (task.done) one("#progress progress").value = task.done;
      else one("#progress progress").removeAttribute("value");
      await new Promise((resolve) => setTimeout(resolve, 200));
    }
  } finally {
    running(false);
  }
  if (task.state === "failed") throw new Error(task.problem);
  if (task.state === "done") await showNewModel();
}

async function take(role, file) {
  if (role === "model" || file.name.endsWith(".somlens")) return upload("model", file).then(showNewModel);
  if (role !== "new") return changeSetup(() => upload(role, file));
  await upload(role, file);
  outdate("trial");
  await OPENERS.use();
}

const ACTS = {
  demo: (name) => changeSetup(() => ask("demo", { name })),
  forget: (role) => changeSetup(() => ask("forget", { role })),
  reread: () => changeSetup(() => ask("reread")),
  cancel: () => ask("cancel"),
  restart: () => trial.open(trial.origin()),
  advise: () => trial.advise(),
  apply: (changes) => trial.apply(JSON.parse(changes)),
  scoreOwn: () => ask("score_own").then(() => outdate("trial")).then(OPENERS.use),
  download: (kind) => download({ kind, table: one("#table").value, dialect: one("#dialect").value }),
};

const FORMS = {
  fit: () => attempt(one("#go"), () => noteForm().then(() => ask("fit")).then(followFit)),
  rename: (form) => attempt(form, async () => {
    await ask("rename", { regime, name: new FormData(form).get("name") });
    outdate("trial", "use");
    const { top } = one("#regimes").getBoundingClientRect();
    await OPENERS.report();
    scrollBy(0, one("#regimes").getBoundingClientRect().top - top);
    one("#rename input").focus({ preventScroll: true });
  }),
};

document.addEventListener("click", ({ target }) => {
  const button = target.closest?.("[data-act], [data-tab]");
  if (button) attempt(button, () => (button.dataset.tab ? show(button.dataset.tab) : ACTS[button.dataset.act](button.value)));
});

document.addEventListener("submit", (event) => {
  event.preventDefault();
  FORMS[event.target.getAttribute("id")]?.(event.target);
});

document.addEventListener("change", ({ target }) => {
  if (target.dataset.upload && target.files.length) {
    attempt(target, () => take(target.dataset.upload, target.files[0]).finally(() => (target.value = "")));
  } else if (target.closest("#origin")) attempt(target, ACTS.restart);
  else if (target.closest("#fit")) attempt(one("#app"), noteForm);
});

document.addEventListener("input", ({ target }) => {
  if (!target.matches("#knobs :is([type=range], [data-input])")) return;
  outdate("advice");
  attempt(target, () => trial.turn(target));
});

document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter" && target.id === "wanted") attempt(target, ACTS.advise);
});

// A file dropped anywhere else would make the browser leave the page.
for (const kind of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(kind, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    const zone = event.target.closest?.("[data-drop]") ?? one("#app > :not([hidden]) [data-drop]");
    for (const other of all(document, "[data-drop]")) other.classList.toggle("dropping", other === zone && kind === "dragover");
    const [file] = event.dataTransfer.files;
    if (kind === "drop" && zone && file) attempt(zone, () => take(zone.dataset.drop, file));
  });
}

one("#report").addEventListener("regime", ({ detail }) => (regime = detail));
one("[data-tab]").ariaCurrent = true;
attempt(one("#app"), async () => {
  const { busy, model } = await OPENERS.setup();
  if (busy) await attempt(one("#go"), followFit);
  else if (model) await show("report");
});
