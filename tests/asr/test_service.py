import os
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import httpx
import numpy as np
import pytest

import voxveil
from tests.helpers import RATE
from voxveil.asr import Decoder, Encoder

TOKEN = "a token for the tests".replace(" ", "-")


@pytest.fixture(scope="module")
def client():
    command = [sys.executable, "-m", "voxveil", "asr", "serve", "--port", "0"]
    environment = os.environ | {"VOXVEIL_TOKEN": TOKEN}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            headers = {"Authorization": f"Bearer {TOKEN}"}
            with httpx.Client(
                base_url=address, headers=headers, timeout=120, trust_env=False
            ) as opened:
                yield opened
        finally:
            server.terminate()
        assert "Traceback" not in server.stderr.read()


@pytest.fixture(scope="module")
def encoding(speech):
    return Encoder().encode(speech, RATE)


def test_sixteen_clients_each_get_their_own_words(client, encoding, speech):
    kinds = [encoding, Encoder("light").encode(speech, RATE)]
    sent = [
        replace(one, codes=np.roll(one.codes, shift, 0)) for shift in range(24) for one in kinds
    ]
    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(lambda one: client.post("/v1/decode", content=bytes(one)), sent))
    expected = list(map(Decoder().decode, sent))
    assert [reply.json()["text"] for reply in replies] == expected
    assert len(set(expected)) > 16


def test_what_is_no_good_encoding_is_refused(client, encoding, demo):
    good = bytes(encoding)
    for status, content in [
        (400, b""),
        (400, demo.source.read_bytes()),
        (400, good[:-1]),
        (400, good + b"more"),
        (400, bytes(replace(encoding, codes=encoding.codes + 200))),
        (400, bytes(replace(encoding, codes=np.tile(encoding.codes, 2)))),
        (409, bytes(replace(encoding, model="00" * 8))),
        (413, bytes(replace(encoding, codes=np.zeros((180_001, 1), np.uint8)))),
    ]:
        assert client.post("/v1/decode", content=content).status_code == status
    for header in ("", "Bearer wrong", "Bearer \xe9".encode("latin-1"), f"Basic {TOKEN}"):
        assert (
            client.post("/v1/decode", content=good, headers={"Authorization": header}).status_code
            == 401
        )
    assert client.post("/v1/decode", content=iter([good[:3], good[3:]])).status_code == 200


def test_a_huge_request_is_refused_before_its_body_comes(client):
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=20) as connection:
        head = f"Host: x\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: {10**10}"
        connection.sendall(f"POST /v1/decode HTTP/1.1\r\n{head}\r\n\r\n".encode())
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_client_that_never_finishes_its_head_is_dropped(client):
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=40) as connection:
        connection.sendall(b"GET /v1/models HTTP/1.1\r\n")
        assert connection.recv(1) == b""


def test_the_page_describes_the_service_and_needs_no_other_host(client):
    assert set(client.get("/openapi.json").json()["paths"]) == {"/v1/decode", "/v1/models"}
    links = re.findall(r'(?:src|href)="([^"]+)"', client.get("/docs").text)
    assert links
    assert all(link.startswith("/") and client.get(link).status_code == 200 for link in links)


@pytest.mark.parametrize("token", ["", "short"])
def test_beyond_loopback_a_token_is_needed(token, monkeypatch):
    monkeypatch.setenv("VOXVEIL_TOKEN", token)
    with pytest.raises(voxveil.UsageError, match="VOXVEIL_TOKEN"):
        voxveil.asr.serve(host="0.0.0.0", port=0)
