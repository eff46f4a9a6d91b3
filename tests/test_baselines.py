import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from typer.testing import CliRunner

import voxveil
from recipes.acoustic.network import Acoustic
from tests.helpers import RATE, save
from tests.test_vocoder import vowel
from voxveil.cli import app
from voxveil.dsp import bands, vocoder, warp
from voxveil.dsp.signal import resample
from voxveil.methods import find_method
from voxveil.methods.baselines import acoustic, vtln
from voxveil.methods.baselines.pool import SHIPPED, Pool
from voxveil.methods.baselines.voicemask import Mask
from voxveil.methods.baselines.xvector import Selection
from voxveil.metrics.words import word_errors

VOCODED = ["dsr", "voicemask", "vtln", "xvector"]
BROKEN = [*VOCODED, "mcadams"]


def drawn(method, count=1, seed=0):
    return find_method(method).draw(count, np.random.default_rng(seed))


@pytest.mark.parametrize(("alpha", "area"), [(0.08, 0.3202), (0.09, 0.3603), (-0.1, 0.4004)])
def test_the_distortion_of_a_bilinear_warp(alpha, area):
    assert Mask(alpha, 0, 0).distortion == pytest.approx(area, abs=1e-4)


def test_masks_keep_to_the_constraint():
    masks = drawn("voicemask", 60)
    assert all(0.08 <= abs(m.alpha) <= 0.1 and 0.32 <= m.distortion <= 0.4 for m in masks)
    assert len({(m.alpha > 0, abs(m.beta) > 0.5) for m in masks}) == 4


@pytest.mark.parametrize("mask", [Mask(0.09, 0, 0), Mask(0.09, -1.4, 40)])
def test_a_mask_moves_a_formant_and_the_pitch_by_the_formulas(mask):
    method = find_method("voicemask")
    found = vocoder.analyse(
        method.convert(vowel(100, [2000])[0], RATE, mask, np.random.default_rng(0)).audio
    )
    peak = found.envelope[10:-10].mean(0).argmax()
    assert mask.sources[peak] / np.pi * 8000 == pytest.approx(2000, abs=110)
    assert np.log(np.median(found.pitch)) == pytest.approx(
        method.pool.pitches[mask.target, 0], abs=0.02
    )


@pytest.mark.parametrize(
    ("planted", "slack"), [([-0.12] * 3, 0), ([0.06] * 3, 0), ([-0.06, 0.08, 0], 0.04)]
)
def test_vtln_finds_planted_warps_through_another_microphone(planted, slack):
    formants = [(300, 2300, 3000), (750, 1200, 2600), (400, 800, 3600)]
    own = bands.to_bands(np.array([vowel(100, f)[1] for f in formants], np.float32))[0]
    sources = [np.pi * (bands.CENTRES / np.pi) ** (1 - gamma) for gamma in planted]
    theirs = np.array(
        [np.interp(s, bands.CENTRES, row) for s, row in zip(sources, own, strict=True)]
    )
    found = vtln.fit_warps(own, theirs[::-1] + np.cos(bands.CENTRES))
    np.testing.assert_allclose(found, planted, atol=slack + 1e-9)


def test_the_graphs_compute_what_was_trained(speech):
    model, found = Acoustic(1).eval(), vocoder.analyse(speech)
    missing = model.load_state_dict(load_file(acoustic.WEIGHTS), strict=False).missing_keys
    assert all(name == "centres" or ".sigma." in name for name in missing)
    features = acoustic.spectral(found)[None]
    with torch.no_grad():
        content, speaker = (
            model.dsr(torch.tensor(features))[1],
            model.speaker(torch.tensor(features)),
        )
        inputs = torch.cat([content, torch.ones(1, content.shape[1], 6)], 2)
        shapes = model.decoder(inputs, speaker)
    np.testing.assert_allclose(acoustic.run("dsr", features=features), content, atol=1e-3)
    np.testing.assert_allclose(acoustic.embed(found), speaker[0], atol=1e-4)
    decoded = acoustic.run("decoder", features=inputs.numpy(), speaker=speaker[None].numpy())
    np.testing.assert_allclose(decoded, shapes, atol=1e-3)


@pytest.mark.parametrize("method", VOCODED)
@pytest.mark.parametrize("rate", [16000, 44100])
def test_the_words_stay(method, rate, demo_speech, wav2vec2):
    converted = find_method(method).convert(
        resample(demo_speech, RATE, rate), rate, drawn(method)[0], np.random.default_rng(0)
    )
    said, heard = map(wav2vec2.transcribe, (demo_speech, resample(converted.audio, rate, RATE)))
    result = word_errors(said, heard, language="en")
    assert result.words > 8
    assert result.errors <= 0.2 * result.words


@pytest.mark.parametrize("method", [*BROKEN, "xvector:proximity=far,sex=opposite"])
def test_strategies_and_odd_input(method, speech, tmp_path):
    def run(audio, **options):
        return voxveil.anonymize_array(audio, RATE, method=method, **options)

    keyed = {"key": tmp_path / "key", "strategy": "perm"}
    first, again, other = (run(speech[: 2 * RATE], speaker=name, **keyed) for name in "aab")
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other, atol=1e-3)
    assert not run(np.zeros(RATE, np.float32)).any()
    click, rng = np.eye(1, 1700, 800, np.float32)[0], np.random.default_rng(0)
    for audio in (click, 1e-9 * speech[:RATE], 1e9 * speech[:RATE], rng.normal(0.5, 0.1, 3001)):
        try:
            assert np.isfinite(run(audio)).all()
        except voxveil.LeakError as error:
            assert method == "mcadams" and "came through" in str(error)


@pytest.mark.parametrize("method", VOCODED)
def test_an_offset_is_not_taken_for_loudness(method, speech):
    output = voxveil.anonymize_array(speech / 10 + 0.05, RATE, method=method)
    assert np.sqrt(np.mean(output**2)) == pytest.approx(speech.std() / 10, rel=0.1)


@pytest.mark.parametrize("method", BROKEN)
def test_a_larger_count_only_adds_voices(method):
    assert repr(drawn(method, 2)) == repr(drawn(method, 70)[:2])


@pytest.mark.parametrize("distance", ["cosine", "plda"])
def test_pseudo_speakers_are_selected_as_asked(distance):
    pool = Pool.open(None)
    source = pool.embeddings[5]

    def chosen(options):
        method = find_method(f"xvector:distance={distance},{options}")
        lots = (Selection(v.coin, v.seeds, v.priorities, source) for v in drawn("xvector", 30))
        return [method.select(lot) for lot in lots]

    def gap(options, to=lambda group: source):
        groups = (pool.embeddings[group] for group in chosen(options))
        return np.mean([np.square(group - to(group)).sum(1).mean() for group in groups])

    assert gap("proximity=near") < gap("proximity=random") < gap("proximity=far")
    dense, sparse = (
        gap(f"proximity={p}", lambda group: group.mean(0)) for p in ("dense", "sparse")
    )
    assert dense < sparse
    for sex, expected in {"same": {1}, "opposite": {2}, "random": {1, 2}}.items():
        assert set(pool.sexes[np.concatenate(chosen(f"sex={sex}"))]) == expected


def test_a_pool_from_a_users_speakers(speech, tmp_path):
    steps = (0.6, 0.65, 1.05, 1.1)
    for step in steps:
        save(tmp_path / f"people/{step}/a.wav", resample(speech, RATE, RATE * step))
    save(tmp_path / "people/mute/a.wav", np.zeros(RATE))
    out = tmp_path / "a, b.pool"
    call = CliRunner().invoke(
        app, ["pool", str(tmp_path / "people"), str(out), "--group", "2", "--json"]
    )
    assert json.loads(call.stdout).items() >= {"voices": 2, "skipped": ["mute"]}.items()
    own = warp.pitch_statistics(vocoder.analyse(speech).pitch)[0]
    expected = own - np.log(steps).reshape(2, 2).mean(1)[::-1]
    np.testing.assert_allclose(Pool.load(out).pitches[:, 0], expected, atol=0.05)
    for method in VOCODED:
        assert voxveil.anonymize_array(speech[:RATE], RATE, method=f"{method}:pool={out}").any()
    with pytest.raises(voxveil.UsageError, match="both sexes"):
        find_method(f"xvector:sex=same,pool={out}")
    with pytest.raises(voxveil.InputError, match="needs 5 speakers"):
        voxveil.pool(tmp_path / "people", out, group=5, force=True)
    for content in (b"", SHIPPED.read_bytes()[:-9], acoustic.WEIGHTS.read_bytes()):
        out.write_bytes(content)
        with pytest.raises(voxveil.ModelError, match="is damaged"):
            Pool.load(out)


@pytest.mark.parametrize(
    "method",
    ["vtln:classes=0", "vtln:classes=x", "vtln:k=8", "vtln:8", "neural:pool=a", "xvector:sex=f"],
)
def test_a_wrong_option_is_named(method):
    with pytest.raises(voxveil.UsageError):
        find_method(method)


def test_a_broken_method_says_so(speech, tmp_path):
    call = ["anonymize", str(save(tmp_path / "a.wav", speech)), str(tmp_path / "b.wav")]
    assert (
        "audit breaks this method"
        in CliRunner().invoke(app, [*call, "--method", "vtln:classes=2"]).stdout
    )
    assert "breaks" in CliRunner().invoke(app, [*call, "--help"]).stdout


def test_a_pool_names_speakers_whose_sex_fills_no_group(speech, tmp_path):
    save(tmp_path / "a.wav", speech)
    rows = (f"a.wav,{name},{name[0]},0.{i},4\n" for i, name in enumerate(["f1", "f2", "m1"]))
    (tmp_path / "people.csv").write_text("file,speaker,sex,start,end\n" + "".join(rows))
    assert voxveil.pool(tmp_path / "people.csv", tmp_path / "pool", group=2).skipped == ("m1",)
