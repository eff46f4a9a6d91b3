"""Brokers' certificates, under the strict check that Python makes from 3.13."""

import re
import ssl
import subprocess
from pathlib import Path

import pytest

from tests.activity import test_hub
from voxveil import BrokerError
from voxveil.activity.deploy.broker import PASSWORD, connected

pytestmark = test_hub.pytestmark

# As in many guides: an authority without key usage, and a certificate without extensions.
USUAL = """
key="-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
openssl req -x509 $key -subj /CN=authority -keyout ca.key -out ca.pem
openssl req $key -subj /CN=localhost -keyout broker.key |
    openssl x509 -req -CA ca.pem -CAkey ca.key -set_serial 1 -out broker.pem
"""


@pytest.fixture
def connect(tmp_path, monkeypatch):
    def strict(cafile, usual=ssl.create_default_context):
        context = usual(cafile=cafile)
        context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
        return context

    def after(commands, host, cafile):
        subprocess.run(["sh", "-ec", commands], cwd=tmp_path, check=True, capture_output=True)
        (tmp_path / "cert.pem").write_bytes((tmp_path / "broker.pem").read_bytes())
        (tmp_path / "key.pem").write_bytes((tmp_path / "broker.key").read_bytes())
        broker.start()
        try:
            with connected(f"home@{host}:{broker.port}", tmp_path / cafile, print) as client:
                return client.is_connected()
        finally:
            broker.stop()

    monkeypatch.setattr(ssl, "create_default_context", strict)
    monkeypatch.setenv(PASSWORD, "secret")
    broker = test_hub.Broker(tmp_path)
    return after


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
def test_the_message_gives_a_command_that_mends_a_refused_certificate(host, connect):
    # OpenSSL checks the form before the name, so the name need not fit.
    with pytest.raises(BrokerError, match="not well formed") as refusal:
        connect(USUAL, host, "ca.pem")
    assert connect(re.search("openssl .*", str(refusal.value))[0], host, "broker.pem")


def test_the_command_in_the_docs_makes_a_good_certificate(connect):
    page = (Path(__file__).parents[2] / "docs/activity.md").read_text("utf-8")
    command = re.search(r"^    openssl .*\\\n.*", page, re.M)[0]
    assert connect(command.replace("hub.local", "localhost"), "localhost", "broker.pem")
