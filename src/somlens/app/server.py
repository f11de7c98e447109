"""The local server."""

import secrets
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from starlette.applications import Starlette

from somlens.app.guard import HOST, Guard
from somlens.app.routes import PROBLEMS, ROUTES, UPLOAD_LIMIT
from somlens.app.workspace import Workspace
from somlens.errors import InputError


@dataclass(frozen=True)
class Running:
    link: str
    single_use_link: str
    workspace: Workspace
    thread: threading.Thread


def serve(port: int = 0, open_browser: bool = True) -> None:
    """Run the app until Ctrl+C. Port 0 takes any free one."""
    with running(port) as app, suppress(KeyboardInterrupt):
        print(f"somlens is running on this computer only. Press Ctrl+C to stop it.\n\n    {app.link}\n", flush=True)
        if open_browser:
            webbrowser.open(app.single_use_link)
        while app.thread.is_alive():
            app.thread.join(0.5)  # on Windows, Ctrl+C does not end a wait that has no limit


@contextmanager
def running(port: int = 0, upload_limit: int = UPLOAD_LIMIT) -> Iterator[Running]:
    """Serve from a thread. Uploads live in a private folder, which goes when the app does."""
    with (
        _listen(port) as listener,
        tempfile.TemporaryDirectory(prefix="somlens-", ignore_cleanup_errors=True) as folder,
    ):
        port, token, ticket = listener.getsockname()[1], secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        app = Starlette(routes=ROUTES, exception_handlers=PROBLEMS, max_body_size=upload_limit)
        app.state.workspace = workspace = Workspace(Path(folder))
        app.state.upload_limit = upload_limit
        guarded = Guard(app, port, token, ticket)
        # An access log would hold the token.
        config = uvicorn.Config(
            guarded, lifespan="off", ws="none", proxy_headers=False, log_config=None, access_log=False
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield Running(
                f"http://{HOST}:{port}/?token={token}", f"http://{HOST}:{port}/?ticket={ticket}", workspace, thread
            )
        finally:
            workspace.cancel()
            server.should_exit = True
            thread.join(3)


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise InputError(f"Port {port} is taken or not allowed. Give another --port, or leave it out.") from error
