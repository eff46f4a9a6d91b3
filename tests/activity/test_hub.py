import getpass
import json
import os
import queue
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager

import jinja2
import pytest

from tests.activity.sounds import sound
from tests.helpers import RATE, save
from voxveil import BrokerError, UsageError, activity
from voxveil.activity.deploy.broker import PASSWORD, connected
from voxveil.activity.deploy.outlets import publisher

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
pytestmark = pytest.mark.skipif(not MOSQUITTO, reason="Mosquitto is not installed")


class Broker:
    """Mosquitto on loopback, with a password and TLS."""

    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.folder, self.cafile = folder, folder / "cert.pem"
        self.url = f"mqtts://home@127.0.0.1:{self.port}"
        for command in (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
            "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem",
            "mosquitto_passwd -c -b passwords home secret",
            "mosquitto_passwd -b passwords guest secret",
        ):
            subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
        (folder / "rights").write_text("user home\ntopic #\n")
        (folder / "conf").write_text(
            f"user {getpass.getuser()}\npassword_file passwords\nacl_file rights\n"
            f"listener {self.port} 127.0.0.1\ncertfile cert.pem\nkeyfile key.pem\n"
        )

    def start(self):
        command = [MOSQUITTO, "-c", "conf"]
        self.process = subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL)
        while True:
            assert self.process.poll() is None
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", self.port)):
                    return
            time.sleep(0.02)

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def broker(tmp_path, monkeypatch):
    monkeypatch.setenv(PASSWORD, "secret")
    broker = Broker(tmp_path)
    broker.start()
    yield broker
    broker.stop()


@pytest.fixture
def hub(broker, model_file):
    hub = threading.Event()
    hub.lines = queue.Queue()
    options = {"model": model_file, "cafile": broker.cafile, "log": hub.lines.put, "stop": hub}
    thread = threading.Thread(target=activity.serve, args=[broker.url], kwargs=options)
    thread.start()
    assert "listening" in hub.lines.get(timeout=20)
    yield hub
    hub.set()
    thread.join()


@contextmanager
def assistant(broker):
    """Stand in for Home Assistant. `wait(start)` gives the next message under that topic."""
    seen = queue.Queue()

    def wait(start):
        while not (message := seen.get(timeout=20)).topic.startswith(start):
            pass
        return message.payload.decode()

    with connected(broker.url, broker.cafile, print) as client:
        client.on_message = lambda *arguments: seen.put(arguments[2])
        client.subscribe("#")
        assert wait("voxveil/status") == "online"
        client.wait = wait
        yield client


def send(broker, model_file, kind, room, sensor="one"):
    source = save(broker.folder / "sound.wav", sound(kind))
    options = {"broker": broker.url, "cafile": broker.cafile, "room": room, "sensor": sensor}
    activity.encode(source, model=model_file, **options)


def test_rooms_are_discovered_and_their_sensors_pooled(broker, hub, model_file):
    with assistant(broker) as client:
        names = set()
        for room, kind in (("Küche", "fan"), ("Köche", "hiss")):
            send(broker, model_file, kind, room)
            config = json.loads(client.wait("homeassistant/sensor/"))
            state = json.loads(client.wait(config["state_topic"]))
            assert jinja2.Template(config["value_template"]).render(value_json=state) == kind
            assert kind in config["options"]
            names.add(config["unique_id"])
        assert len(names) == 2
        send(broker, model_file, "fan", "Küche", "two")
        state = json.loads(client.wait("voxveil/activity/Küche"))
        assert (state["activity"], state["sensors"]) == ("fan", 2)
        client.publish("homeassistant/status", "online")
        assert json.loads(client.wait("homeassistant/sensor/"))["unique_id"] in names
        hub.set()
        assert client.wait("voxveil/status") == "offline"


def test_bad_messages_are_named_once_and_never_classified(broker, hub, model, other, model_file):
    good, foreign = (
        next(activity.encode_blocks([sound("hiss")], rate=RATE, model=m)) for m in (model, other)
    )
    bad = {
        "hall/a": (foreign, "was encoded with model"),
        "hall/b": (b"", "is not from"),
        "hall/c": (good[:-1], "cut short"),
        "hall/d": (good + b"\0", "not one message"),
        "hall": (good, "ROOM/SENSOR"),
        "hall/": (good, "ROOM/SENSOR"),
    }
    with assistant(broker) as client:
        client.publish("voxveil/vectors/hall/large", good * 100_000, qos=1)
        for topic, (payload, cause) in bad.items():
            for _ in range(2):
                client.publish(f"voxveil/vectors/{topic}", payload, qos=1).wait_for_publish(20)
            assert cause in hub.lines.get(timeout=20)
        send(broker, model_file, "fan", "hall")
        assert json.loads(client.wait("voxveil/activity/"))["activity"] == "fan"
    assert hub.lines.empty()


def test_hub_and_live_sensor_outlast_a_broker_restart(broker, hub, model, model_file):
    (message,) = activity.encode_blocks([sound("fan")], rate=RATE, model=model)
    lines = queue.Queue()
    with publisher(broker.url, broker.cafile, "voxveil/vectors/hall/a", True, lines.put) as publish:
        broker.stop()
        assert all("lost" in log.get(timeout=20) for log in (lines, hub.lines))
        publish(message)
        broker.start()
        assert all("again" in log.get(timeout=20) for log in (lines, hub.lines))
        with assistant(broker) as client:
            publish(message)
            assert "hall" in client.wait("homeassistant/sensor/")
            assert "fan" in client.wait("voxveil/activity/hall")


def test_each_failure_to_connect_is_named(broker, model_file, monkeypatch):
    with pytest.raises(BrokerError, match=r"self.signed"):
        activity.serve(broker.url, model=model_file)
    with pytest.raises(BrokerError, match="mqtts://"):
        activity.serve(broker.url.replace("mqtts", "mqtt"), model=model_file)
    with pytest.raises(UsageError, match=PASSWORD):
        activity.serve(broker.url.replace("@", ":secret@"), model=model_file)
    broker.url = broker.url.replace("home", "guest")
    with pytest.raises(BrokerError, match="refuses it"):
        send(broker, model_file, "fan", "hall")
    with pytest.raises(BrokerError, match="voxveil/status: the broker refuses it"):
        activity.serve(broker.url, model=model_file, cafile=broker.cafile)
    monkeypatch.setenv(PASSWORD, "wrong")
    with pytest.raises(BrokerError, match="refused the connection"):
        send(broker, model_file, "fan", "hall")
    broker.stop()
    with pytest.raises(BrokerError, match="cannot be connected"):
        send(broker, model_file, "fan", "hall")
