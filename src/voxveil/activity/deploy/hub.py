"""The hub: vectors come in over MQTT, and each room's activity goes out to Home Assistant."""

import hashlib
import json
import re
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from voxveil.activity.deploy.broker import (
    ACTIVITY,
    PATIENCE,
    STATUS,
    VECTORS,
    connected,
    deliver,
    is_name,
)
from voxveil.activity.deploy.messages import unpack
from voxveil.activity.model import Model
from voxveil.dsp import Floats
from voxveil.errors import InputError
from voxveil.storage import StrPath

if TYPE_CHECKING:
    from paho.mqtt.client import Client, MQTTMessage

MOST_SENSORS = 256

_DISCOVERY = "homeassistant"
_FRESH_WINDOWS = 1.5  # For which a vector counts.
_EXPIRY_WINDOWS = 4  # For which a state is shown.
_REPEAT_SECONDS = 600  # Before a complaint is repeated.


def serve(
    broker: str,
    *,
    model: StrPath | None = None,
    cafile: StrPath | None = None,
    log: Callable[[str], None] = lambda _: None,
    stop: threading.Event | None = None,
) -> None:
    """Run the hub until `stop` is set.

    Args:
        broker: The address of an MQTT broker, such as `mqtt://localhost`.
        model: A file from `train`. It is needed.
        cafile: The certificate that signed the broker's.
        log: Called with each line about the connection, or about a message that was ignored.
        stop: An event that another thread sets. Without one, the hub runs until it is interrupted.

    Raises:
        UsageError: The address is wrong, or the model does not exist.
        BrokerError: The broker cannot be reached, or refuses the hub.
        ModelError: The model is damaged.

    Example:
        >>> voxveil.activity.serve("mqtt://localhost", model="home.model", log=print)
    """
    hub = Hub(Model.load(model), log)
    with connected(broker, cafile, log, prepare=hub.prepare, welcome=hub.welcome) as client:
        deliver(client, STATUS, b"online", PATIENCE, retain=True)  # Fails without the right.
        log(f"listening for model {hub.model.identity.hex()} on {VECTORS}/ROOM/SENSOR")
        try:
            # In short waits, because Windows cannot interrupt a long one.
            while not (stop or threading.Event()).wait(0.5):
                pass
        finally:
            # A broker sends the will only if the connection breaks.
            deliver(client, STATUS, b"offline", 2, retain=True)


class Hub:
    """What is known of each room. The client's one thread calls all methods."""

    def __init__(self, model: Model, log: Callable[[str], None]) -> None:
        self.model, self._log = model, log
        self._latest: dict[tuple[str, str], tuple[float, Floats]] = {}
        self._complaints: dict[str, float] = {}

    def prepare(self, client: "Client") -> None:
        """Set the client up before it connects."""
        client.will_set(STATUS, "offline", qos=1, retain=True)
        client.on_message = self._receive
        client.on_publish = lambda *answer: self._check([answer[3]])
        client.on_subscribe = lambda *answer: self._check(answer[3])

    def welcome(self, client: "Client") -> None:
        """Start afresh, for a broker that has restarted knows nothing of us."""
        client.subscribe([(f"{VECTORS}/#", 1), (f"{_DISCOVERY}/status", 1)])
        client.publish(STATUS, "online", qos=1, retain=True)
        self._announce(client, self._rooms)

    @property
    def _rooms(self) -> set[str]:
        return {room for room, _ in self._latest}

    def _receive(self, client: "Client", _: Any, message: "MQTTMessage") -> None:
        if not message.topic.startswith(VECTORS):
            if message.payload == b"online":
                self._announce(client, self._rooms)
        elif not message.retain:  # One that the broker has kept is of unknown age.
            try:
                self._classify(client, message.topic, bytes(message.payload))
            except InputError as error:
                self._complain(message.topic, f"{error}; ignored")

    def _classify(self, client: "Client", topic: str, payload: bytes) -> None:
        names, now = topic.split("/")[2:], time.monotonic()
        if len(names) != 2 or not all(map(is_name, names)):
            raise InputError(f"{topic[:200]}: is not {VECTORS}/ROOM/SENSOR")
        messages = unpack(self.model, payload, topic)
        if messages.itemsize != len(payload):
            raise InputError(f"{topic}: is not one message")
        room, sensor = names
        oldest = now - _FRESH_WINDOWS * self.model.seconds
        self._latest = {key: seen for key, seen in self._latest.items() if seen[0] > oldest}
        if (room, sensor) not in self._latest and len(self._latest) >= MOST_SENSORS:
            raise InputError(f"{topic}: is past the limit of {MOST_SENSORS} sensors")
        self._announce(client, {room} - self._rooms)
        self._latest[room, sensor] = now, self.model.probabilities(messages["vector"])[0]
        probabilities = [seen[1] for key, seen in self._latest.items() if key[0] == room]
        mean = np.mean(probabilities, 0)
        state = {
            "version": 1,
            "activity": self.model.labels[mean.argmax()],
            "confidence": round(float(mean.max()), 3),
            "sensors": len(probabilities),
        }
        client.publish(f"{ACTIVITY}/{room}", json.dumps(state), qos=1)

    def _announce(self, client: "Client", rooms: set[str]) -> None:
        for room in rooms:
            # Home Assistant's ids are ASCII, and the hash keeps rooms apart that differ elsewhere.
            plain = re.sub(r"[^A-Za-z0-9]", "_", room)
            name = f"voxveil_{plain}_{hashlib.sha256(room.encode()).hexdigest()[:8]}"
            config = {
                "name": "Activity",
                "unique_id": name,
                "device": {"identifiers": [name], "name": room, "suggested_area": room},
                "origin": {"name": "voxveil"},
                "device_class": "enum",
                "options": self.model.labels,
                "state_topic": f"{ACTIVITY}/{room}",
                "value_template": "{{ value_json.activity }}",
                "json_attributes_topic": f"{ACTIVITY}/{room}",
                "availability_topic": STATUS,
                "expire_after": _EXPIRY_WINDOWS * self.model.seconds,
            }
            client.publish(
                f"{_DISCOVERY}/sensor/{name}/config", json.dumps(config), qos=1, retain=True
            )

    def _check(self, reasons: list[Any]) -> None:
        for reason in reasons:
            if reason.is_failure:
                needed = f"the hub needs voxveil/# and {_DISCOVERY}/#"
                self._complain("", f"the broker refuses a topic ({reason}); {needed}")

    def _complain(self, topic: str, line: str) -> None:
        """Say it once in a while for each topic, so that a broken sensor cannot fill the log."""
        now = time.monotonic()
        self._complaints = {k: t for k, t in self._complaints.items() if now - t < _REPEAT_SECONDS}
        if topic not in self._complaints and len(self._complaints) < MOST_SENSORS:
            self._complaints[topic] = now
            self._log(line)
