"""What our HTTP servers share."""

import asyncio
import hmac
import ipaddress
import os
import socket
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from voxveil.errors import UsageError

_Result = TypeVar("_Result")

_MAX_CONNECTIONS = 256
_IDLE_SECONDS = 10  # In which a connection must have begun a request.


@contextmanager
def bind(host: str, port: int) -> Iterator[socket.socket]:
    """Give a socket that is bound, but does not listen yet. Port 0 is any free one."""
    if not 0 <= port < 2**16:
        raise UsageError(f"there is no port {port}")
    with socket.socket(
        socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP
    ) as listener:
        try:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
            listener.bind((host, port))
        except OSError as error:
            raise UsageError(f"{host}:{port}: cannot be served ({error.strerror})") from error
        yield listener


def is_local(listener: socket.socket) -> bool:
    """Tell whether only this machine can reach the socket."""
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def address(listener: socket.socket, *, secure: bool = False) -> str:
    """Return the socket's URL."""
    host, port = listener.getsockname()[:2]
    return f"{'https' if secure else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


def same_secret(given: str, expected: str) -> bool:
    """Compare in a time that says nothing of the secret."""
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


async def until_left(
    request: Request,
    action: Callable[[Callable[[float], None]], _Result],
    progress: Callable[[float], None] = lambda _: None,
    pool: Executor | None = None,
) -> _Result:
    """Work on a thread, until the client leaves or the server is interrupted.

    `action` gets a function to report its progress to, and is stopped at its next report.
    """
    left = False

    def report_or_stop(share: float) -> None:
        if left:
            raise CancelledError
        progress(share)

    def attempt() -> _Result | None:
        with suppress(CancelledError):
            return action(report_or_stop)
        return None

    running = asyncio.get_running_loop().run_in_executor(pool, attempt)
    try:
        while not running.done():
            left = left or request.app.state.stopping() or await request.is_disconnected()
            await asyncio.wait([running], timeout=0.3)
    finally:
        left = True
    if (result := running.result()) is None:
        raise HTTPException(503, "voxveil was stopped.")
    return result


class _Impatient(H11Protocol):
    """Uvicorn waits for ever for a request's head, so silent clients would use up all places."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self.loop.call_later(_IDLE_SECONDS, self._look, None)

    def _look(self, last: object) -> None:
        if self.cycle is last and (last is None or self.cycle.response_complete):
            self.transport.close()
        elif not self.transport.is_closing():
            done = self.cycle.response_complete
            self.loop.call_later(_IDLE_SECONDS, self._look, self.cycle if done else None)


def run(app: Starlette, listener: socket.socket, **options: Any) -> None:
    """Serve until interrupted, and log no request. `app.state.stopping()` tells when that is."""

    async def quietly(scope: Scope, receive: Receive, send: Send) -> None:
        with suppress(asyncio.CancelledError):  # What is cut off at the end is no fault.
            await app(scope, receive, send)

    config = uvicorn.Config(
        quietly,
        http=_Impatient,
        log_level="warning",
        access_log=False,
        server_header=False,
        limit_concurrency=_MAX_CONNECTIONS,
        timeout_graceful_shutdown=5,
        **options,
    )
    server = uvicorn.Server(config)
    app.state.stopping = lambda: server.should_exit
    server.run([listener])
