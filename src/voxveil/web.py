"""What our HTTP servers share."""

import hmac
import ipaddress
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from voxveil.errors import UsageError

_MOST_CONNECTIONS = 256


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
    return f"http{'s' * secure}://{f'[{host}]' if ':' in host else host}:{port}"


def same_secret(given: str, expected: str) -> bool:
    """Compare in a time that says nothing of the secret."""
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


def run(app: ASGIApp, listener: socket.socket, **options: Any) -> None:
    """Serve until interrupted, and log no request."""
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        server_header=False,
        limit_concurrency=_MOST_CONNECTIONS,
        timeout_graceful_shutdown=5,
        **options,
    )
    uvicorn.Server(config).run([listener])
