from dataclasses import replace

import pytest

from tests.activity.sounds import KINDS, sound
from tests.helpers import save
from voxveil import activity
from voxveil.activity.training.presets import PRESETS


@pytest.fixture(autouse=True, scope="package")
def _short_training():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(PRESETS, "default", replace(PRESETS["default"], epochs=40, attack_epochs=30))
        patch.setitem(PRESETS, "paper", replace(PRESETS["paper"], epochs=4))
        yield


@pytest.fixture(scope="package")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    for kind in KINDS:
        for seed in range(8):
            save(folder / kind / f"{seed}.wav", sound(kind, seed=seed + 1))
    return folder


@pytest.fixture(scope="package")
def model_file(home, tmp_path_factory, _short_training):
    return activity.train(home, out=tmp_path_factory.mktemp("model") / "home.model").path


@pytest.fixture(scope="package")
def model(model_file):
    return activity.Model.load(model_file)


@pytest.fixture(scope="package")
def other(model):
    return replace(model, labels=tuple(label.upper() for label in model.labels))
