import re
from dataclasses import replace

import jiwer
import librosa
import numpy as np
import pytest
import soundfile
from rapidfuzz.distance import Levenshtein
from scipy import ndimage, stats

import voxveil
from tests.helpers import DATA, RATE, decoded, needs_data, save, say
from voxveil.dsp import vocoder
from voxveil.dsp.signal import like, resample, rms
from voxveil.engine import chunks, guard, runner
from voxveil.engine.chunks import join
from voxveil.engine.voices import Assignment, Strategy
from voxveil.keys import Key
from voxveil.methods import find_method
from voxveil.methods.neural import Voice, confidence
from voxveil.metrics.words import word_errors
from voxveil.pretrained import piper
from voxveil.tools.demo import TEXT


def convert(audio, voice):
    return find_method("neural").convert(audio, RATE, voice, np.random.default_rng(0)).audio


def centre(audio):
    power = np.square(audio, dtype=float)
    return np.average(np.arange(len(audio)), weights=power > 0.02 * power.mean()) / RATE


@pytest.mark.parametrize("base", piper.VOICES)
@pytest.mark.parametrize("shift", [0.9, 1.12])
def test_each_voice_says_the_words_on_time(base, shift, speech, wav2vec2):
    output = convert(speech, Voice(base, shift, (3, -3, 3, -3, 3, -3)))
    assert word_errors(TEXT, wav2vec2.transcribe(output)).errors <= 2
    assert centre(output) == pytest.approx(centre(speech), abs=0.15)
    assert guard.resemblance(speech, voxveil.Conversion(output), RATE)[0] < guard.THRESHOLD / 2


def test_no_word_is_lost_at_a_seam(wav2vec2, fixed, monkeypatch):
    text = "my brother knew where the money was and why nobody would ever believe the women"
    audio = say(text)

    def errors():
        """Count letters, since the judge's spaces and spelling vary by themselves."""
        output = voxveil.anonymize_array(audio, RATE, **fixed)
        heard = wav2vec2.transcribe(output).lower()
        return Levenshtein.distance(text.replace(" ", ""), heard.replace(" ", ""))

    def with_gaps(converted, rate):
        for block in join(converted, rate):
            block.audio[: rate // 10] = block.audio[-rate // 10 :] = 0
            yield block

    whole = errors()
    monkeypatch.setattr(chunks, "_MIN_SECONDS", 1)
    monkeypatch.setattr(chunks, "_MAX_SECONDS", 2)
    seams = [chunk.start + chunk.before for chunk in chunks.split([audio[:, None]], RATE)][1:]
    assert seams
    assert all(rms(audio[seam - RATE // 10 : seam + RATE // 10]) > rms(audio) / 4 for seam in seams)
    assert whole <= 1
    assert errors() <= whole + 1
    monkeypatch.setattr(runner, "join", with_gaps)
    assert errors() > whole + 1


def test_silence_stays_silent_and_quiet_stays_quiet(speech, fixed):
    gap = np.zeros(2 * RATE, np.float32)
    quiet = speech * (0.001 / rms(speech))
    output = voxveil.anonymize_array(np.concatenate([quiet, gap, quiet]), RATE, **fixed)
    assert not output[len(speech) + RATE // 3 : -len(speech) - RATE // 3].any()
    assert rms(output[: len(speech)]) == pytest.approx(0.001, rel=0.3)
    with pytest.warns(RuntimeWarning, match="output is silent"):
        assert not voxveil.anonymize_array(gap, RATE).any()


def test_the_level_of_an_ordinary_recording_does_not_pass(speech, fixed):
    soft, loud = (
        voxveil.anonymize_array(speech / rms(speech) * x, RATE, **fixed) for x in (0.03, 0.2)
    )
    assert rms(soft) == pytest.approx(rms(loud), rel=0.03)


TIME = np.arange(5 * RATE) / RATE
NOTES = 220 * 2 ** (np.array([0, 4, 7, 12, 7, 4, 2, 5, 9, 0]).repeat(RATE // 2) / 12)
WORDLESS = {
    "hiss": np.random.default_rng(0).standard_normal(len(TIME)),
    "rumble": np.random.default_rng(0).standard_normal(len(TIME)).cumsum() / 300,
    "hum": np.sign(np.sin(2 * np.pi * 50 * TIME)),
    "offset": np.ones(len(TIME)),
    "clicks": (np.arange(len(TIME)) % 3000 == 0) * 9.0,
    "tune": sum(np.sin(2 * np.pi * k * NOTES * TIME) / k for k in (1, 2, 3)) * (1 - 2 * TIME % 1),
}


@pytest.mark.parametrize("name", WORDLESS)
def test_other_sounds_become_silence(name):
    with pytest.warns(RuntimeWarning, match="output is silent"):
        assert not voxveil.anonymize_array(0.1 * WORDLESS[name], RATE).any()


def test_a_version_1_key_keeps_its_voices(fixed):
    key = Assignment(Strategy.PERM, Key.open(fixed["key"])).voices("é").key
    first, second = find_method("neural").draw(2, key.rng("voices"))
    assert (first.base, round(first.shift, 4), round(first.timbre[0], 4)) == (
        "norman",
        0.9864,
        2.8627,
    )
    assert second.base != first.base


@needs_data
def test_awkward_files(tmp_path, wav2vec2, fixed):
    report = voxveil.anonymize(DATA / "awkward", tmp_path / "out", **fixed)
    assert {f.source.stem for f in report.failed} == {"trunc_header", "zero_bytes", "zero_frames"}
    warned = {c.source.stem for c in report.converted if c.warnings}
    assert warned == {"nan", "trunc_body", "video", "silence", "clip10ms", "clip100ms"}
    said = "IF CALLED TO A CASE SUPPOSED OR SUSPECTED TO BE ONE OF POISONING"
    for done in report.converted:
        (before, *kind, _), (after, *new_kind, _) = decoded(done.source), decoded(done.target)
        assert (after.shape, new_kind) == (before.shape, kind)
        if done.source.stem.startswith(("base", "sr", "pcm", "float", "mulaw", "fmt", "stereo")):
            heard = wav2vec2.transcribe(resample(after[:, 0], kind[1], RATE))
            assert jiwer.cer(said, heard) < 0.2, done.source


def test_each_recording_gets_its_own_style_and_keeps_its_voice(speech):
    method, voice = find_method("neural"), Voice("john", 1, (0,) * 6)
    first, again, other = (
        method.analyse(voice, audio.copy, RATE) for audio in (speech, speech, speech[1:])
    )
    assert first == again != other
    assert replace(first, style_seed=0) == replace(other, style_seed=0) == voice
    assert not np.allclose(convert(speech, first), convert(speech, other), atol=1e-3)


MELODIES = {
    "waves": lambda time: np.sin(25 * time),
    "rise": lambda time: 2 * time - 1,
    "step": lambda time: np.where(time < 0.4, -1, 0.5),
}


@pytest.mark.parametrize("name", MELODIES)
@pytest.mark.parametrize("keep", ["", "intonation"])
def test_intonation_is_kept_only_if_asked(name, keep, speech, wav2vec2, fixed, monkeypatch):
    """A melody is compared with its mirror image, so that the voice's own melody cancels."""
    # Each recording would otherwise get a style, and so a melody, of its own.
    monkeypatch.setattr(voxveil.methods.neural.Neural, "analyse", lambda _, voice, *rest: voice)
    source = vocoder.analyse(speech)
    octaves = MELODIES[name](np.linspace(0, 1, len(source.pitch))) / 3
    voiced = np.flatnonzero(ndimage.binary_erosion(source.pitch > 0, np.ones(7)))
    tracks = []
    for melody in (130 * 2**octaves, 130 / 2**octaves):
        sung = replace(source, pitch=np.where(source.pitch > 0, melody, 0).astype(np.float32))
        audio = like(vocoder.synthesize(sung, np.random.default_rng(0)), RATE, speech, RATE)
        output = voxveil.anonymize_array(audio, RATE, keep=keep, **fixed)
        hertz = librosa.yin(output, fmin=55, fmax=400, sr=RATE, hop_length=160, frame_length=800)
        tracks.append(np.log2(hertz[voiced]))
    passed = stats.theilslopes(tracks[0] - tracks[1], 2 * octaves[voiced]).slope
    # The codes carry a trace of any melody, as the model card says.
    assert passed == pytest.approx(1, abs=0.1) if keep else abs(passed) < 0.3
    assert word_errors(TEXT, wav2vec2.transcribe(output)).errors <= 2


def test_kept_intonation_does_not_keep_the_mean_pitch(speech, fixed):
    source, middles = vocoder.analyse(speech), []
    for factor in (1, 2):
        moved = replace(source, pitch=factor * source.pitch)
        audio = like(vocoder.synthesize(moved, np.random.default_rng(0)), RATE, speech, RATE)
        output = voxveil.anonymize_array(audio, RATE, keep="intonation", **fixed)
        hertz = librosa.yin(output, fmin=55, fmax=400, sr=RATE, hop_length=160, frame_length=800)
        middles.append(np.median(hertz[np.flatnonzero(source.pitch)]))
    assert middles[1] == pytest.approx(middles[0], rel=0.2)


def test_ruined_speech_stops_the_job_with_its_time_and_cause(speech, tmp_path, fixed):
    talkers = [
        np.resize(resample(speech[n * 9000 :], f * RATE, RATE), 6 * RATE)
        for n, f in enumerate((0.8, 0.9, 1.1, 1.25))
    ]
    pause = np.zeros(4 * RATE, np.float32)
    source = save(tmp_path / "in.wav", np.concatenate([speech, pause, sum(talkers) / 3]))
    start = (len(speech) + len(pause)) / RATE
    with pytest.raises(
        voxveil.UnclearError, match=r"in\.wav: from 0:(\S+) to .* talk at once"
    ) as caught:
        voxveil.anonymize(source, tmp_path / "out.wav", **fixed)
    assert float(re.search(r"from 0:(\S+)", str(caught.value))[1]) == pytest.approx(start, abs=1.5)
    assert list(tmp_path.iterdir()) == [source]
    for policy, said in (("mute", "muted"), ("speak", "may be wrong or missing")):
        (done,) = voxveil.anonymize(
            source, tmp_path / f"{policy}.wav", unclear=policy, **fixed
        ).converted
        output = decoded(done.target)[0]
        assert output[: len(speech)].any()
        assert output[round(start + 2) * RATE :][: 2 * RATE].any() == (policy == "speak")
        assert done.warnings[0].endswith(said)


@needs_data
def test_only_untested_languages_are_refused(monkeypatch):
    audio, rate = soundfile.read(DATA / "languages/es/fleurs-es-000.ogg", dtype="float32")
    assert voxveil.anonymize_array(audio, rate).any()
    monkeypatch.setattr(confidence, "LANGUAGES", ("en", "de"))
    with pytest.raises(voxveil.UnclearError, match="perhaps 'es'"):
        voxveil.anonymize_array(audio, rate)


def test_a_clip_is_the_same_on_one_core_and_on_two(speech, fixed):
    one, two = (voxveil.anonymize_array(speech, RATE, jobs=jobs, **fixed) for jobs in (1, 2))
    np.testing.assert_allclose(one, two, atol=1e-4)
