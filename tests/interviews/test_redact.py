import csv
import stat
from functools import partial

import numpy as np
import pytest
import soundfile
import torch
from safetensors.torch import load_file

import voxveil
from tests.helpers import DATA, RATE, Hum, babble, needs_data, save
from voxveil.corpus.folder import recordings
from voxveil.dsp.signal import resample
from voxveil.engine.chunks import Chunk
from voxveil.metrics.words import word_errors
from voxveil.pretrained import entities
from voxveil.pretrained.hub import fetch
from voxveil.pretrained.recognizer import Hypothesis, Whisper
from voxveil.redact.finder import Finder, Transcript
from voxveil.redact.request import KINDS, Request
from voxveil.timeline import Segment
from voxveil.tools.demo import TEXT


def secrets(text, kinds=KINDS, terms=()):
    """Each word is read in a chunk of its own, so that a secret spans several."""
    readings = [
        Transcript([[Segment(i, i + 1, text=word)]], []) for i, word in enumerate(text.split())
    ]
    return [span.text for span in Finder(Request(kinds, terms)).find(readings)]


@pytest.mark.parametrize(
    ("kind", "before", "secret", "after"),
    [
        ("numbers", "my card is", "4532 0151, 1283-0366.", "Got that?"),
        ("numbers", "call", "oh seven, double one, um, nine two", "to ask for 2 of them"),
        ("numbers", "it ends in", "forty-four, twenty-one", "and so on"),
        ("numbers", "the IBAN is", "GB 29 NWBK 60 and then 16", "I think"),
        ("numbers", "it was", "to 8 1 9 9 for.", "Yes"),
        ("numbers", "send it to", "8 1 9 9", "for me"),
        ("numbers", "call me on", "0957 6069. For", "she answers"),
        ("numbers", "I read out", "when 3-6, 8-9 when 4 1", "and then"),
        ("numbers", "that was in", "1987,", "when we met"),
        ("numbers", "room", "four oh four oh", "was it"),
        ("numbers", "dial", "double-oh treble nine", ""),
        ("numbers", "near", "SW1A 1AA", "then"),
        ("numbers", "", "555, I think, 123, you know, 456", ""),
        ("numbers", "", "07700 900 um, uh, um 1 like 2", "yes"),
        ("emails", "it is", "John. Smith at gmail. com", "now"),
        ("emails", "it is", "j smith at hotmail", "now"),
        ("emails", "it is", "j o b l o g g s a b c d e at g m a i l dot com", "now"),
        ("emails", "it is", "jo at North Bristol Health Trust dotorg", "now"),
        ("emails", "to", "jo @ müller.de", "now"),
        ("numbers", "there were 12 of us, and one or two left", "", ""),
        ("emails", "write to", "jo.bloggs@example.com", "please"),
        ("emails", "my address is", "jo bloggs 82 at mail dot co dot uk,", "all in one"),
        ("emails", "reach me at", "jo underscore b at example.org.", "Thanks."),
        ("emails", "we met at noon. Then we left", "", ""),
        ("names", "Then I met", "Priya Raghunathan", "in Leeds."),
        ("names", "", "Sarah", "said that I was right."),
        ("places", "Then I met Priya in", "New York.", ""),
        ("organisations", "She works for", "Goldman Sachs", "in Leeds."),
    ],
)
def test_what_is_found_in_a_text(kind, before, secret, after):
    assert secrets(f"{before} {secret} {after}", (kind,)) == [secret] * bool(secret)


def test_listed_words_are_found_however_they_are_spelt():
    text = "So Katherine's blue bird came from the cafe to Shawn, and not to a cat or a car."
    found = secrets(text, (), ("Catherine", "Bluebird", "Café", "shawn", "Carl"))
    assert found == ["Katherine's blue bird", "cafe", "Shawn,"]


@pytest.mark.parametrize(
    ("term", "said"),
    [
        ("Acme", "Acme-owned"),
        ("HIV", "H I V"),
        ("Anna", "Anna'll"),
        ("John", "Jon"),
        ("eleven years", "11 years"),
        ("Flat 41", "flat forty-one"),
        ("St Mary's", "Saint Mary's"),
        ("Ward 7", "ward seven"),
    ],
)
def test_a_listed_word_is_found_in_other_forms(term, said):
    assert secrets(f"then {said} went by", (), (term,)) == [said]


def test_a_phrase_that_the_recogniser_skips_is_heard_apart(monkeypatch):
    readings = [
        Hypothesis([Segment(0, 0.3, text="Call"), Segment(0.3, 0.5, text="me.")], {}),
        Hypothesis([Segment(1, 2, text="123456")], {}),
    ]
    monkeypatch.setattr(Whisper, "listen", lambda *_: readings.pop(0))
    finder = Finder(Request(("numbers",)))
    (span,) = finder.find([finder.read(Chunk(babble(6)[:, None], 0, 0, 0), RATE)])
    assert (span.text, span.start < 0.5, span.end > 6) == ("123456", True, True)


def test_a_file_that_was_not_checked_cannot_pass_as_reviewed(monkeypatch, tmp_path):
    monkeypatch.setattr(
        Whisper,
        "listen",
        lambda _, audio, guess: Hypothesis([], {"en": 0, "de": guess and len(audio) > RATE}),
    )
    save(tmp_path / "in/short.wav", babble(1))
    save(tmp_path / "in/long.wav")
    options = {"method": Hum(), "redact": "numbers", "review": tmp_path / "spans.csv"}
    for _ in range(2):
        assert len(voxveil.anonymize(tmp_path / "in", tmp_path / "draft", **options).failed) == 1
    with pytest.raises(voxveil.InputError, match="NOT CHECKED"):
        voxveil.anonymize(tmp_path / "in", tmp_path / "out", mute=options["review"])
    options["review"].write_text("corrected")
    with pytest.raises(voxveil.UsageError, match="corrections"):
        voxveil.anonymize(tmp_path / "in", tmp_path / "draft", **options)


def test_the_tagger_agrees_with_transformers_and_reads_long_texts():
    from transformers import BertConfig, BertForTokenClassification

    words = ["Maria", "left", "Siemens", "for", "Lisbon"]
    config, weights = BertConfig(vocab_size=28996, num_labels=9), load_file(fetch(entities.WEIGHTS))
    stock = BertForTokenClassification.from_pretrained(None, config=config, state_dict=weights)
    tagger = entities.Tagger()
    with torch.no_grad():
        ids = tagger._tokenizer.encode(" ".join(words)).ids
        expected = stock.eval()(torch.tensor([ids])).logits[0, 1:-1].softmax(1)[:, 1:]
    np.testing.assert_allclose(tagger.tag(words), expected.reshape(5, 4, 2).sum(2), atol=1e-3)
    places = tagger.tag([*words, "."] * 150)[:, entities.KINDS.index("places")]
    assert np.flatnonzero(places > 0.5).tolist() == list(range(4, 900, 6))


def test_a_secret_is_muted_reviewed_and_taken_back(demo, wav2vec2, fixed, tmp_path):
    def heard(report):
        audio, rate = soundfile.read(report.converted[0].target, dtype="float32")
        return wav2vec2.transcribe(resample(audio, rate, RATE))

    (tmp_path / "words.txt").write_text("eleven years\nmoney\nZanzibar\n")
    target, review = tmp_path / "out/safe.wav", tmp_path / "spans.csv"
    anonymize = partial(voxveil.anonymize, demo.source, target, **fixed)
    first = anonymize(words=tmp_path / "words.txt", review=review)
    assert not {"ELEVEN", "YEARS", "MONEY"} & set(heard(first).split())
    assert word_errors(TEXT, heard(first)).errors <= 7
    assert first.converted[0].unreviewed
    assert "1 of the 3 entries of --words was not found in any recording (Z...)." in first.notes
    assert "money" not in repr(first).lower()
    assert (list(target.parent.iterdir()), stat.S_IMODE(review.stat().st_mode)) == ([target], 0o600)
    header, _, money = csv.reader(review.read_text("utf-8-sig").splitlines())
    review.write_text(f"{';'.join(header)}\n{';'.join(money)}\n")
    second = anonymize(mute=review, force=True)
    assert "YEARS" in heard(second)
    assert "MONEY" not in heard(second)
    assert not second.converted[0].unreviewed


@pytest.mark.parametrize(
    "readings",
    [
        [Hypothesis([], {}), Hypothesis([Segment(0.5, 1.5, text="a@b.org")], {})],
        [Hypothesis([], {}, whole=False), Hypothesis([], {})],
    ],
)
def test_what_only_the_second_reading_finds_or_none_can_read_is_muted(
    readings, monkeypatch, tmp_path
):
    monkeypatch.setattr(Whisper, "listen", lambda *_: readings.pop(0))
    source = save(tmp_path / "in.wav", babble(2))
    (done,) = voxveil.anonymize(
        source, tmp_path / "out.wav", method=Hum(), redact="emails"
    ).converted
    assert not soundfile.read(done.target)[0][RATE // 2 : 3 * RATE // 2].any()
    assert done.muted


@needs_data
def test_another_language_is_refused(tmp_path):
    source = recordings(DATA / "languages/de")[0]
    with pytest.raises(voxveil.InputError, match=f"{source.name}: .* seems to be de"):
        voxveil.anonymize(source, tmp_path / "out.wav", method=Hum(), redact="numbers")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "options",
    [
        {"redact": "faces"},
        {"redact": "all", "language": "de"},
        {"review": "r.csv"},
        {"redact": "all", "review": "out/r.csv"},
    ],
)
def test_wrong_calls(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(voxveil.UsageError):
        voxveil.anonymize(save(tmp_path / "in.wav"), "out/safe.wav", **options)
