"""A first result without a recording of one's own."""

from itertools import count
from pathlib import Path

from voxveil.batch.report import Report
from voxveil.batch.run import anonymize
from voxveil.dsp.signal import resample
from voxveil.media.write import write_wav
from voxveil.pretrained import piper
from voxveil.storage import StrPath

TEXT = "I worked there for eleven years, and I saw what they did with the money."
_PHONEMES = bytes.fromhex(  # The text in eSpeak's English, as Piper numbers it.
    "01780e4a0323783e7a17200329123b0313367a58034a18783d223b1a031678153b260803"
    "0e1a1103780e4a031f78367a032334200329124a0311784a1103234a29293b031978661a150a02"
)
_PITCH_FACTOR = 0.8  # Lower than any pseudo-voice, so that the change is easy to hear.


def demo(clip: StrPath | None = None, *, out: StrPath = "voxveil-demo") -> Report:
    """Anonymize a clip, or else a sentence of synthetic speech, into a new folder under `out`.

    Args:
        clip: A recording.
        out: The folder in which each demo gets a numbered one.

    Raises:
        VoxveilError: As `anonymize` does.

    Example:
        print(voxveil.demo().converted[0].target)
    """
    folder = next(path for n in count(1) if not (path := Path(out, str(n))).exists())
    if clip is None:
        clip = folder / "original.wav"
        speech = piper.say(_PHONEMES, slowness=_PITCH_FACTOR)
        write_wav(clip, resample(speech, piper.RATE * _PITCH_FACTOR, piper.RATE), piper.RATE)
    return anonymize(clip, folder / "anonymized.wav")
