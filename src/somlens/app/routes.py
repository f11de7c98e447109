"""What the page can ask of the server. Most answers are parts of the page, ready to show."""

from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from somlens.app import views
from somlens.app.downloads import download
from somlens.app.task import describe
from somlens.app.trial import Row, advise, changed, row_of, typical_row
from somlens.app.workspace import ROLES, Workspace
from somlens.errors import InputError

UPLOAD_LIMIT = 500 * 10**6

Asked = dict[str, Any]
Action = Callable[[Workspace, Asked], Any]

ROUTES: list[Route] = []


def action(act: Action) -> Action:
    """Serve a function at /NAME. It takes JSON, and runs off the event loop."""

    async def endpoint(request: Request) -> Response:
        answer = await run_in_threadpool(act, request.app.state.workspace, await request.json())
        return answer if isinstance(answer, Response) else JSONResponse(answer)

    ROUTES.append(Route(f"/{act.__name__}", endpoint, methods=["POST"]))
    return act


@action
def state(workspace: Workspace, asked: Asked) -> Any:
    return {"setup": views.setup(workspace), "model": workspace.fitted is not None, "busy": workspace.busy}


@action
def note(workspace: Workspace, asked: Asked) -> None:
    """Keep the form as typed, so that neither an error nor a reload loses it."""
    workspace.entries = asked["entries"]


@action
def reread(workspace: Workspace, asked: Asked) -> None:
    workspace.read()


@action
def forget(workspace: Workspace, asked: Asked) -> None:
    workspace.forget(asked["role"])


@action
def demo(workspace: Workspace, asked: Asked) -> None:
    workspace.open_demo(asked["name"])


@action
def fit(workspace: Workspace, asked: Asked) -> None:
    workspace.start_fit()


@action
def progress(workspace: Workspace, asked: Asked) -> Any:
    return {part: getattr(workspace.task, part, None) for part in ("state", "stage", "done", "problem")}


@action
def cancel(workspace: Workspace, asked: Asked) -> None:
    workspace.cancel()


@action
def report(workspace: Workspace, asked: Asked) -> str:
    return views.report(workspace.model)


@action
def rename(workspace: Workspace, asked: Asked) -> None:
    workspace.rename(int(asked["regime"]), asked["name"])


@action
def trial(workspace: Workspace, asked: Asked) -> str:
    return views.trial(workspace, _first_row(workspace, asked), asked["start"], asked.get("row", "1"))


@action
def predict(workspace: Workspace, asked: Asked) -> Any:
    first = _first_row(workspace, asked)
    return views.prediction(workspace.model, first, changed(workspace.model, first, asked["values"]))


@action
def advice(workspace: Workspace, asked: Asked) -> str:
    row = changed(workspace.model, _first_row(workspace, asked), asked["values"])
    return views.advice(advise(workspace.model, row, asked["controls"], asked["wanted"]))


@action
def use(workspace: Workspace, asked: Asked) -> str:
    return views.use(workspace)


@action
def score_own(workspace: Workspace, asked: Asked) -> None:
    if workspace.fitted_on is None:
        raise InputError("A saved model does not hold its data. Choose the file.")
    workspace.score(workspace.fitted_on)


@action
def file(workspace: Workspace, asked: Asked) -> Response:
    name, content = download(workspace, asked["kind"], asked["table"], asked["dialect"])
    return Response(content, media_type="application/octet-stream", headers={"x-file-name": quote(name)})


def _first_row(workspace: Workspace, asked: Asked) -> Row:
    if asked["start"] != "row":
        return typical_row(workspace.model, int(asked["start"]))
    if workspace.scored is None:
        score_own(workspace, asked)
    assert workspace.scored
    return row_of(workspace.model, workspace.scored.rows, asked["row"])


def home(request: Request) -> Response:
    return HTMLResponse(views.SITE.page("app.html", upload_limit=request.app.state.upload_limit))


async def upload(request: Request) -> Response:
    workspace, role = request.app.state.workspace, request.path_params["role"]
    if role not in ROLES:
        raise InputError(f'There is no place for a "{role}" file.')
    with workspace.receiving(request.query_params.get("name", "")) as path:
        try:
            with path.open("wb") as stored:
                async for chunk in request.stream():
                    stored.write(chunk)
        except OSError as error:
            raise InputError(f"Cannot keep {path.name}: {error.strerror}.") from error
        await run_in_threadpool(workspace.take, role, path)
    return JSONResponse(None)


async def _problem(request: Request, error: Exception) -> Response:
    return Response(describe(error), 400 if isinstance(error, InputError) else 500, media_type="text/plain")


ROUTES += [Route("/", home), Route("/upload/{role}", upload, methods=["POST"])]
PROBLEMS: dict[Any, Callable[[Request, Exception], Awaitable[Response]]] = {InputError: _problem, Exception: _problem}
