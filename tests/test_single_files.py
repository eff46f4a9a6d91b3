"""One file is a batch of one, but has no manifest to protect it."""

import pytest

import voxveil
from tests.helpers import Hum, save


class Unprepared(Hum):
    def prepare(self):
        raise AssertionError("the models were fetched before the call was checked")


def test_renamed_files_of_one_name_do_not_replace_each_other(tmp_path):
    (out := tmp_path / "out").mkdir()
    options = {"strategy": "const", "key": tmp_path / "key", "rename": True, "force": True}
    for person in ("ann", "bob"):
        voxveil.anonymize(save(tmp_path / person / "talk.wav"), out, method=Hum(), **options)
    assert len(list(out.iterdir())) == 2


@pytest.mark.parametrize("rename", [False, True])
def test_an_output_that_exists_is_refused_before_any_work(rename, tmp_path):
    source, target = save(tmp_path / "in.wav"), save(tmp_path / "out.wav")
    with pytest.raises(voxveil.OutputError, match="exists already"):
        voxveil.anonymize(source, target, method=Unprepared(), key=tmp_path / "key", rename=rename)
    assert not (tmp_path / "key").exists()


@pytest.mark.parametrize("option", ["scheduler", "private"])
def test_a_mistyped_folder_is_not_taken_for_a_file(option, tmp_path):
    with pytest.raises(voxveil.UsageError, match="no such file or folder"):
        voxveil.anonymize(tmp_path / "raw", tmp_path / "out", method=Hum(), **{option: "x"})
