"""The page's server. It keeps nothing: each request brings the recording, and takes the result."""

import json
import os
import re
import secrets
import threading
import webbrowser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from pydantic import TypeAdapter, ValidationError
from starlette.requests import ClientDisconnect

from voxveil import web
from voxveil.errors import VoxveilError, writing
from voxveil.methods import Steps
from voxveil.page import work
from voxveil.page.scratch import scratch
from voxveil.storage import temporary_folder

MAX_UPLOAD_BYTES = 2_000_000_000

_MAX_FORM_BYTES = 1_000_000
_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; media-src blob:; img-src data:; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def application(port: int, token: str, folder: Path, method: str | Steps = "neural") -> FastAPI:
    """Return the server. Its paths start with the token, and a recording lies under `folder`."""
    hosts = {f"{name}:{port}" for name in ("127.0.0.1", "localhost")}
    shares: dict[str, float] = {}

    async def admit(request: Request) -> None:
        host = request.headers.get("host")
        if host not in hosts or request.headers.get("origin", f"http://{host}") != f"http://{host}":
            raise HTTPException(403, "This page answers only at its own address.")
        if not web.same_secret(request.path_params.get("secret", ""), token):
            raise HTTPException(403, "Open the whole address that voxveil ui printed.")

    app = FastAPI(openapi_url=None, redirect_slashes=False, dependencies=[Depends(admit)])

    app.state.stopping = lambda: False

    @app.get("/")
    @app.get("/{secret}/")
    @app.get("/{secret}/{name}")
    async def page(name: str = "index.html") -> Response:
        if (file := _STATIC / name) not in _STATIC.iterdir():
            raise HTTPException(404)
        return Response(file.read_bytes(), headers=_HEADERS, media_type=_TYPES[file.suffix])

    @app.get("/{secret}/progress/{job}")
    async def progress(job: str) -> Response:
        return Response(json.dumps(shares.get(job, 0)), headers=_HEADERS)

    @app.post("/{secret}/{step}/{job}")
    async def run(
        request: Request,
        step: Literal["preview", "transcribe", "convert"],
        job: str,
        ending: str = "",
        form: int = 0,
    ) -> Response:
        """The body is `form` bytes of choices, and then the recording."""
        declared = int(request.headers.get("content-length", 0))
        if not 0 <= form <= _MAX_FORM_BYTES or declared > MAX_UPLOAD_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        name = f"recording{ending if re.fullmatch(r'[.][A-Za-z0-9]{1,8}', ending) else ''}"
        with temporary_folder(folder) as own:
            path, advance = own / name, partial(shares.__setitem__, job)
            try:
                choices = await _receive(request, form, path)
                action: Callable[[Path, work.Advance], work.Result] = getattr(work, step)
                if step == "convert":
                    chosen = TypeAdapter(work.Choices).validate_json(choices)
                    action = partial(work.convert, choices=chosen, method=method)
                result = await web.until_left(request, partial(action, path), advance)
            except VoxveilError as error:
                said = str(error).replace(f"{path}:", "This file").replace(f"{own}{os.sep}", "")
                raise HTTPException(422, said) from error
            except (ValidationError, ClientDisconnect) as error:
                raise HTTPException(400, "The request was not whole.") from error
            finally:
                shares.pop(job, None)
        # One line of facts, and then the files.
        facts = result.facts | {"files": {name: len(file) for name, file in result.files.items()}}
        body = b"".join([json.dumps(facts).encode(), b"\n", *result.files.values()])
        return Response(body, headers=_HEADERS, media_type="application/octet-stream")

    return app


_TOO_LARGE = f"This file is larger than {MAX_UPLOAD_BYTES // 10**9} GB."


async def _receive(request: Request, form: int, path: Path) -> bytes:
    choices = b""
    with writing("The recording"), path.open("wb") as file:
        async for part in request.stream():
            missing = form - len(choices)
            choices += part[:missing]
            file.write(part[missing:])
            if file.tell() > MAX_UPLOAD_BYTES:
                raise HTTPException(413, _TOO_LARGE)
    return choices


def ui(*, port: int = 0, browser: bool = True, log: Callable[[str], None] = print) -> None:
    """Serve the page to this machine alone, until interrupted.

    Args:
        port: The port on 127.0.0.1. 0 is any free one.
        browser: Open the page in the user's browser.
        log: Is given the line with the page's address.

    Raises:
        UsageError: If the port cannot be served.

    Example:
        voxveil.ui(port=8765, browser=False)
    """
    token = secrets.token_urlsafe(24)
    with web.bind("127.0.0.1", port) as listener, scratch() as folder:
        app = application(listener.getsockname()[1], token, folder)
        listener.listen()
        address = f"{web.address(listener)}/{token}/"
        log(f"Open {address} in a browser. Press Ctrl-C here when you are done.")
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        web.run(app, listener)
