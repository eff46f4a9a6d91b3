"""The HTTP service. It takes encodings and nothing else, and keeps nothing."""

import asyncio
import os
import re
import ssl
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from fastapi_offline import FastAPIOffline
from starlette.requests import ClientDisconnect

from voxveil import web
from voxveil.asr.decoder import Decoder, WrongModelError
from voxveil.asr.encoding import HEADER_SIZE, Encoding, Header
from voxveil.asr.model import Model
from voxveil.errors import InputError, UsageError
from voxveil.parallel import check_jobs
from voxveil.pretrained import wav2vec2
from voxveil.storage import StrPath

MOST_FRAMES, MOST_BYTES = 180_000, 2_000_000
TOKEN = "VOXVEIL_TOKEN"

_PATIENCE = 60  # Seconds in which a body must arrive.
_SHORTEST_TOKEN = 16
_BODY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_REFUSALS = {
    400: "The body is no encoding, or is damaged.",
    401: "The token is missing or wrong.",
    408: f"The body did not arrive within {_PATIENCE} s.",
    409: "The encoding is from a model that this server does not have.",
    413: f"The encoding is past the limit of {MOST_BYTES} bytes or {MOST_FRAMES} frames.",
}


@dataclass
class Words:
    """The words in capitals, and the identity of the model that read them."""

    text: str
    model: str


@dataclass
class Offer:
    """The identities of the server's models, and the limits of one request."""

    models: list[str]
    most_bytes: int
    most_frames: int


def application(
    model: Sequence[StrPath | Model] = (), *, token: str | None = None, jobs: int | None = None
) -> FastAPI:
    """Return the service for any ASGI server. Without a `token` it answers everybody.

    Args:
        model: The models to serve, by name or file. By default ours.
        token: What a client must send as its bearer token.
        jobs: How many cores to use. By default all.

    Raises:
        ModelError: A model is damaged, or wav2vec2 cannot be downloaded.

    Example:
        >>> uvicorn.run(voxveil.asr.application())
    """
    decoder, pool = Decoder(model, jobs=1), ThreadPoolExecutor(check_jobs(jobs))
    for one in decoder.models.values():
        wav2vec2.back(one.bottleneck.layer)
    bearer = HTTPBearer(auto_error=False)

    async def admit(given: Annotated[HTTPAuthorizationCredentials | None, Depends(bearer)]) -> None:
        if token is not None and not web.same_secret(given.credentials if given else "", token):
            raise HTTPException(401, _REFUSALS[401], {"WWW-Authenticate": "Bearer"})

    app: FastAPI = FastAPIOffline(
        title="voxveil asr",
        summary="Reads the words in an encoding from `voxveil asr encode`. It takes no audio.",
        version="1",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        dependencies=[Depends(admit)],
    )
    app.state.stopping = lambda: False  # Another ASGI server than ours does not say.

    @app.get("/v1/models")
    async def models() -> Offer:
        """List the models whose encodings are read."""
        return Offer(list(decoder.models), MOST_BYTES, MOST_FRAMES)

    @app.post(
        "/v1/decode",
        openapi_extra={"requestBody": {"required": True, "content": _BODY}},
        responses={status: {"description": text} for status, text in _REFUSALS.items()},
    )
    async def decode(request: Request) -> Words:
        """Read the words. The body is one encoding."""
        try:
            async with asyncio.timeout(_PATIENCE):
                encoding = await _receive(request, decoder)
            work = partial(decoder.decode, encoding, "body")
            text = await web.until_left(request, work, pool=pool)
        except InputError as error:
            status = 409 if isinstance(error, WrongModelError) else 400
            raise HTTPException(status, str(error)) from error
        except (TimeoutError, ClientDisconnect) as error:
            raise HTTPException(408, _REFUSALS[408]) from error
        return Words(text, encoding.model)

    return app


async def _receive(request: Request, decoder: Decoder) -> Encoding:
    """Refuse as soon as the first bytes allow it."""
    if int(request.headers.get("content-length", 0)) > MOST_BYTES:
        raise HTTPException(413, _REFUSALS[413])
    content, header = bytearray(), None
    async for part in request.stream():
        content += part
        if header is None and len(content) >= HEADER_SIZE:
            header = Header.parse(bytes(content[:HEADER_SIZE]), "body")
            decoder.find(header.model, "body")
            if header.frames > MOST_FRAMES or header.size > MOST_BYTES:
                raise HTTPException(413, _REFUSALS[413])
        if header and len(content) > header.size:
            break
    return Encoding.parse(bytes(content), "body")


def serve(
    *,
    model: Sequence[StrPath | Model] = (),
    host: str = "127.0.0.1",
    port: int = 8000,
    certfile: StrPath | None = None,
    keyfile: StrPath | None = None,
    jobs: int | None = None,
    log: Callable[[str], None] = print,
) -> None:
    """Serve until interrupted. Beyond loopback, the variable VOXVEIL_TOKEN must hold a token.

    Args:
        model: The models to serve, by name or file. By default ours.
        host: The address to listen on.
        port: The port. 0 is any free one.
        certfile: A certificate, to serve HTTPS.
        keyfile: Its private key, if that is a file of its own.
        jobs: How many cores to use. By default all.
        log: Is given lines for the operator.

    Raises:
        UsageError: The token, the certificate or the port cannot be used.

    Example:
        >>> voxveil.asr.serve(port=8001)
    """
    token = os.environ.get(TOKEN) or None
    if token and (len(token) < _SHORTEST_TOKEN or not re.fullmatch(r"[!-~]+", token)):
        raise UsageError(f"{TOKEN} needs {_SHORTEST_TOKEN} or more ASCII characters, and no space")
    if keyfile and not certfile:
        raise UsageError("--keyfile needs --certfile")
    if certfile:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certfile, keyfile)
        except OSError as error:
            raise UsageError(
                f"{certfile}: it or its key cannot be used ({error.strerror})"
            ) from error
    with web.bind(host, port) as listener:
        if not web.is_local(listener) and not token:
            raise UsageError(f"{host} is open to other machines; put a secret token in {TOKEN}")
        app = application(model, token=token, jobs=jobs)
        if not web.is_local(listener) and not certfile:
            log("warning: without --certfile, the words and the token cross the network readable")
        listener.listen()
        address = web.address(listener, secure=bool(certfile))
        log(f"Decoding at {address}/v1/decode; the API's page is {address}/docs")
        web.run(app, listener, ssl_certfile=certfile, ssl_keyfile=keyfile)
