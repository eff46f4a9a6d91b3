"""Clients that leave before their words are ready."""

import asyncio
import time

import numpy as np

from voxveil.asr import Encoding, application, decoder
from voxveil.asr.model import SHIPPED, Model

WINDOWS = 200


def test_work_stops_for_clients_that_have_left(monkeypatch):
    """With one core: the first leaves while it is served, and the second while it waits."""
    model, read = Model.open(next(iter(SHIPPED))), []

    def slowly(_, codes, start):
        read.append(codes[0, 0])
        time.sleep(0.05)
        return np.zeros(1, np.int64)

    async def call(client, windows, stays):
        codes = np.full((windows * decoder._WINDOW, 1), client, np.uint8)
        body, sent = [bytes(Encoding(model.identity, codes))], []

        async def receive():
            if body:
                return {"type": "http.request", "body": body.pop()}
            if stays():
                await asyncio.Future()
            return {"type": "http.disconnect"}

        async def send(message):
            sent.append(message)

        scope = {"method": "POST", "path": "/v1/decode", "headers": [], "query_string": b""}
        await app({"type": "http", **scope}, receive, send)
        return sent[0]["status"]

    async def clients():
        return await asyncio.gather(
            call(1, WINDOWS, stays=lambda: not read),
            call(2, WINDOWS, stays=lambda: False),
            call(3, 9, stays=lambda: True),
        )

    monkeypatch.setattr(decoder, "_read", slowly)
    monkeypatch.setattr(decoder.wav2vec2, "back", lambda _: None)
    app = application([model], jobs=1)
    assert asyncio.run(clients()) == [503, 503, 200]
    assert 0 < read.count(1) < WINDOWS
    assert (read.count(2), read.count(3)) == (0, 9)
