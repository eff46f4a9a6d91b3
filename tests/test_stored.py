"""Files that earlier releases wrote. Add a sample for each new version, and never change one."""

import shutil

import pytest

import voxveil
from tests.activity.sounds import KINDS
from tests.helpers import RATE, STORED, Hum, babble, save
from voxveil.methods.baselines.pool import Pool
from voxveil.metrics.words import word_errors
from voxveil.tools.demo import TEXT


@pytest.mark.parametrize("name", ["default", "light"])
def test_encodings_and_the_models_that_read_them(name):
    assert word_errors(TEXT, voxveil.asr.decode(STORED / f"{name}-1.enc")).errors <= 2


def test_vectors_and_their_model(tmp_path):
    files = STORED / "activity-1.vectors", tmp_path / "a.csv"
    timeline = voxveil.activity.classify(*files, model=STORED / "activity-1.model")
    assert [timeline.labels[index] for index in timeline.activities] == list(KINDS)


def test_a_pool(speech):
    low, high = sorted(Pool.load(STORED / "pool-1.pool").pitches[:, 0])
    assert high - low == pytest.approx(0.223, abs=0.03)  # Its speakers differ by a factor of 0.8.
    assert voxveil.anonymize_array(speech, RATE, method=f"dsr:pool={STORED / 'pool-1.pool'}").any()


def test_a_key_a_manifest_and_its_names(tmp_path):
    for name in ("run-1", "run-1.private"):
        shutil.copytree(STORED / name, tmp_path / name)
    (old,) = (tmp_path / "run-1").rglob("*.wav")
    save(tmp_path / "in/Zoë/a.wav", babble(0.2))
    folders, options = (
        (tmp_path / "in", tmp_path / "run-1"),
        {"key": STORED / "key-1", "method": Hum()},
    )
    (failure,) = voxveil.anonymize(*folders, rename=True, **options).failed
    assert failure.error.startswith(f"{old}: exists already, from other settings")
    (tmp_path / "in/Zoë").rename(tmp_path / "in/Åke")
    old.unlink()
    voxveil.anonymize(*folders, rename=True, **options)
    names = (tmp_path / "run-1.private/names.csv").read_text("utf-8")
    assert "Zoë/a.wav,fql3wvh4lorbax/fhavp2srq7tsrb.wav" in names
    assert "Åke/a.wav" in names
