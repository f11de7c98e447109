"""Keeps out everyone but the browser that was given the link."""

import secrets
from dataclasses import dataclass

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"
TOKEN_HEADER = "x-somlens-token"
HEADERS = [
    (b"cache-control", b"no-store"),
    (b"content-security-policy", b"frame-ancestors 'none'"),
    (b"x-content-type-options", b"nosniff"),
]


@dataclass(frozen=True)
class Guard:
    """The token travels in the link and in a header. A cookie would also go to every other port of this machine."""

    app: ASGIApp
    port: int
    token: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *HEADERS]
            await send(message)

        objection = self._objection(HTTPConnection(scope))
        answer = PlainTextResponse(objection, status_code=403) if objection else self.app
        await answer(scope, receive, send_with_headers)

    def _objection(self, request: HTTPConnection) -> str | None:
        host = request.headers.get("host", "")
        # Another name for this address is how a web page would reach it (DNS rebinding).
        if (host if ":" in host else f"{host}:80") not in (f"{HOST}:{self.port}", f"localhost:{self.port}"):
            return f"somlens answers only at {HOST}:{self.port}."
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return "somlens answers only its own page."
        given = request.headers.get(TOKEN_HEADER) or request.query_params.get("token", "")
        if not secrets.compare_digest(given.encode(), self.token.encode()):
            return "Open the whole link that `somlens app` printed. It is new each time that the app starts."
        return None
