"""The app, asked over HTTP for what its page asks."""

import os
import subprocess
import time
from contextlib import contextmanager

import httpx

from benchmarks.inputs import TAGS
from benchmarks.library import warm_up
from benchmarks.measuring import Cost, side_by_side, start_command, watching
from somlens.app.guard import TOKEN_HEADER


def features(bench):
    """Each step of a session in the app, without the browser's own drawing.

    Memory is the server's peak during the step. Each size has a server of its own.
    """
    warm_up(bench)
    return side_by_side("step", {size: _session(bench, size) for size in (bench.sizes.small, bench.sizes.large)})


def _session(bench, size):
    data, started = bench.file("plant", size.rows), time.perf_counter()
    with _server(bench) as (process, client):

        def ask(route, **asked):
            return client.post(route, json=asked).json()

        def upload(role):
            client.post(f"/upload/{role}", params={"name": data.name}, content=data.read_bytes())

        def fit():
            ask("/note", entries={"target": ["yield"]})
            ask("/fit")
            while (progress := ask("/progress"))["state"] == "running":
                time.sleep(0.1)
            if progress["state"] != "done":
                raise SystemExit(f"The app's fit failed: {progress['problem']}")

        def download(kind):
            client.post("/file", json={"kind": kind, "table": "data", "dialect": "sqlite"})

        client.get("/")
        costs = {"start, and send the page": Cost(time.perf_counter() - started, process.memory_info().rss / 1e6)}
        for name, step in {
            "upload and preview": lambda: (upload("data"), ask("/state")),
            "fit": fit,
            "show the report": lambda: ask("/report"),
            "open a row to try": lambda: ask("/trial", start="0"),
            "change an input": lambda: ask("/predict", start="0", values={TAGS[0]: "51"}),
            "what to change": lambda: ask("/advice", start="0", values={}, controls=TAGS[4:], wanted="80"),
            "score a file": lambda: (upload("new"), ask("/use")),
            "download predictions": lambda: download("predictions.csv"),
            "download the model": lambda: download("model"),
            "download a workbook": lambda: download("export.xlsx"),
        }.items():
            with watching(process) as costs[name]:
                step()
    return costs


@contextmanager
def _server(bench):
    """A new `somlens app` and a client that holds its token. Its uploads go with the benchmark's folder."""
    environment = os.environ | {"TMPDIR": str(bench.folder)}
    with start_command(["app", "--no-browser"], bench.folder, env=environment, stdout=subprocess.PIPE) as process:
        try:
            link = _printed_link(process)
            with httpx.Client(
                base_url=link.copy_with(query=None),
                headers={TOKEN_HEADER: link.params["token"]},
                event_hooks={"response": [_check]},
                timeout=None,
                trust_env=False,
            ) as client:
                yield process, client
        finally:
            process.terminate()


def _printed_link(process):
    for line in process.stdout:
        if b"://" in line:
            return httpx.URL(line.decode().strip())
    raise SystemExit("The app did not start.")


def _check(response):
    if response.is_error:
        raise SystemExit(f"The app refused {response.url.path}: {response.read().decode()}")
