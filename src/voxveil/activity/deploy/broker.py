"""A connection to an MQTT broker, and the topics on it."""

import os
import queue
import re
import shlex
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from voxveil.errors import BrokerError, UsageError
from voxveil.storage import StrPath

if TYPE_CHECKING:
    from paho.mqtt.client import Client

VECTORS, ACTIVITY, STATUS = "voxveil/vectors", "voxveil/activity", "voxveil/status"
PASSWORD = "VOXVEIL_MQTT_PASSWORD"
PATIENCE = 30
"""Seconds that a broker has to answer."""

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_LARGEST_PACKET = 4096
_MALFORMED_CERTIFICATE = range(76, 95)
"""OpenSSL's codes for what its strict check refuses, which Python turns on from 3.13."""


def is_name(name: str) -> bool:
    """Say whether a room or a sensor may be called that."""
    return 0 < len(name) <= 64 and name.isprintable() and not set(name) & set("/+#")


@contextmanager
def connected(
    broker: str,
    cafile: StrPath | None,
    log: Callable[[str], None],
    *,
    prepare: Callable[["Client"], None] = lambda _: None,
    welcome: Callable[["Client"], None] = lambda _: None,
) -> Iterator["Client"]:
    """Connect or fail, and from then on reconnect for ever. `welcome` runs at each connection."""
    from paho.mqtt.client import Client, MQTTv5
    from paho.mqtt.enums import CallbackAPIVersion
    from paho.mqtt.packettypes import PacketTypes
    from paho.mqtt.properties import Properties

    client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5)
    host, port = _configure(client, broker, cafile)
    name = f"{host}:{port}"
    first: queue.SimpleQueue[str] = queue.SimpleQueue()
    running = False

    def on_connect(client: Client, _: Any, __: Any, reason: Any, ___: Any) -> None:
        if not reason.is_failure:
            welcome(client)
        outcome = f"refused the connection ({reason})" if reason.is_failure else ""
        log(f"{name}: {outcome or 'connected again'}") if running else first.put(outcome)

    def on_disconnect(*_: Any) -> None:
        closed = "closed the connection; check the port, and mqtt:// or mqtts://"
        log(f"{name}: connection lost; trying again") if running else first.put(closed)

    client.on_connect, client.on_disconnect = on_connect, on_disconnect
    client.reconnect_delay_set(1, 10)
    prepare(client)
    limits = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
    limits.MaximumPacketSize = _LARGEST_PACKET
    try:
        client.connect(host, port, PATIENCE, properties=limits)
    except (OSError, ValueError) as error:
        cause = getattr(error, "verify_message", "") or getattr(error, "strerror", "") or error
        message = f"{name}: cannot be connected to ({cause})"
        if getattr(error, "verify_code", None) in _MALFORMED_CERTIFICATE:
            message += f"; {_certificate_advice(host)}"
        raise BrokerError(message) from error
    client.loop_start()
    try:
        try:
            failure = first.get(timeout=PATIENCE)
        except queue.Empty:
            failure = "does not answer"
        if failure:
            raise BrokerError(f"{name}: {failure}")
        running = True
        yield client
    finally:
        running = False
        client.disconnect()
        client.loop_stop()


def deliver(
    client: "Client", topic: str, payload: bytes, seconds: float, *, retain: bool = False
) -> bool:
    """Say whether the broker took the message in time. Raise if the account may not send it."""
    if not client.is_connected():
        return False
    answers: queue.SimpleQueue[tuple[int, Any]] = queue.SimpleQueue()
    usual, client.on_publish = client.on_publish, lambda *said: answers.put((said[2], said[3]))
    number = client.publish(topic, payload, qos=1, retain=retain).mid
    try:
        while (answer := answers.get(timeout=seconds))[0] != number:
            pass
    except queue.Empty:
        return False
    finally:
        client.on_publish = usual
    if answer[1].is_failure:
        raise BrokerError(f"{topic}: the broker refuses it ({answer[1]})")
    return True


def _certificate_advice(host: str) -> str:
    kind = "IP" if re.fullmatch(r"[\d.]+|.*:.*", host) else "DNS"
    return (
        "its certificate is not well formed. Make a new one, give broker.pem and broker.key to the "
        "broker, and pass --cafile broker.pem: openssl req -x509 -newkey rsa:2048 -nodes "
        "-days 3650 -subj /CN=broker -keyout broker.key -out broker.pem "
        f"-addext {shlex.quote(f'subjectAltName={kind}:{host}')}"
    )


def _configure(client: "Client", broker: str, cafile: StrPath | None) -> tuple[str, int]:
    """Set the account and the encryption, which only `mqtt://` turns off."""
    try:
        url = urlsplit(broker if "://" in broker else f"mqtts://{broker}")
        host, port = url.hostname, url.port or _PORTS[url.scheme]
        if not host or url.scheme not in _PORTS:
            raise ValueError
    except (KeyError, ValueError):
        raise UsageError("write the broker as mqtts://USER@HOST:PORT, or mqtt://...") from None
    if url.password is not None:
        raise UsageError(f"others can read a command line; put the password in {PASSWORD}")
    if url.username:
        client.username_pw_set(unquote(url.username), os.environ.get(PASSWORD))
    if url.scheme == "mqtts":
        try:
            client.tls_set_context(ssl.create_default_context(cafile=cafile))
        except OSError as error:
            raise UsageError(f"{cafile}: cannot be read as a PEM certificate") from error
    elif cafile:
        raise UsageError("--cafile needs an mqtts:// broker; mqtt:// is not encrypted")
    return host, port
