"""Send samples in memory through the pipeline."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voxveil.dsp import Floats
from voxveil.engine.runner import Engine, Source
from voxveil.engine.voices import Assignment, Strategy, Voices
from voxveil.errors import UsageError
from voxveil.keys import Key
from voxveil.media.arrays import array_blocks, full_scale
from voxveil.methods import Method, Steps, find_method
from voxveil.pipeline.job import Job, Options, split_names
from voxveil.pipeline.stages import Pipeline
from voxveil.storage import StrPath
from voxveil.timeline import Conversion, Segment, concatenate


def anonymize_array(
    audio: ArrayLike,
    rate: int,
    *,
    method: str | Steps = "neural",
    strategy: str = "rand",
    key: StrPath | None = None,
    speaker: str | None = None,
    keep: str | Collection[str] = (),
    unclear: str = "stop",
    jobs: int | None = None,
) -> NDArray[Any]:
    """Return the same words with the same timing in another voice, in the same shape and type.

    Args:
        audio: (frames,) or (frames, channels); floats with full scale at 1, int16 or int32.
        rate: Frames a second.
        speaker: The speaker's id, which the strategy `perm` needs.
        method: A voice method's name, or your own. One that changes the timing changes `frames`.
        strategy: A new voice for each call (`rand`), `perm` or `const`.
        key: A secret file. Since each call is a run of its own, `perm` and `const` need one.
        keep: `intonation` passes on the melody.
        unclear: What to do with speech that would come out as nonsense: `stop`, `mute` or `speak`.
        jobs: How many cores to use. By default all.

    What `anonymize` would warn of is a `RuntimeWarning`.

    Raises:
        UsageError: If the array or an option is wrong.
        UnclearError: If some speech would come out as nonsense, and `unclear` is `stop`.
        LeakError: If the method let the original sound through.

    Example:
        safe = voxveil.anonymize_array(*soundfile.read("interview.wav"))
    """
    audio, chosen = np.asarray(audio), Strategy.named(strategy)
    options = Options(strategy=chosen, keep=split_names(keep), unclear=unclear)
    found = find_method(method, intonation="intonation" in options.keep)
    array_blocks(audio, rate, set())  # Checks the array before a key file is made.
    if chosen is not Strategy.RAND and key is None:
        raise UsageError(f"the strategy {chosen} needs a key, to keep its voices between calls")
    if chosen is Strategy.PERM and speaker is None:
        raise UsageError("the strategy perm needs a speaker id")
    assignment = Assignment(chosen, Key() if key is None else Key.open(Path(key)))
    if not audio.size:
        return audio.copy()
    job = Job(voices=assignment.voices(None if speaker is None else str(speaker)))
    with Engine(found, jobs) as engine:
        found.prepare()
        pipeline = Pipeline(job, options, engine)
        output = _run(pipeline, audio, rate).audio
    for message in pipeline.all_warnings():
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return output


def convert_array(
    audio: Floats,
    rate: int,
    method: Method[Any],
    voices: Voices,
    *,
    turns: Sequence[Segment] = (),
    jobs: int | None = 1,
) -> Conversion:
    """Convert (frames,) or (frames, channels) for a measurement, with a map of the whole.

    Unclear speech is spoken all the same, since muting it would pass for privacy.
    """
    with Engine(method, jobs) as engine:
        pipeline = Pipeline(Job(voices=voices, turns=list(turns)), Options(unclear="speak"), engine)
        return _run(pipeline, audio, rate)


def _run(pipeline: Pipeline, audio: NDArray[Any], rate: int) -> Conversion:
    blocks = partial(array_blocks, audio, rate, pipeline.warnings)
    (track,) = pipeline.run([Source(blocks, int(rate), audio.size // len(audio))])
    return concatenate([replace(block, audio=_like(block.audio, audio)) for block in track])


def _like(block: Floats, original: NDArray[Any]) -> NDArray[Any]:
    if (scale := full_scale(original)) != 1:
        block = np.rint(block * np.float64(scale)).clip(-scale, scale - 1)
    return block.astype(original.dtype, copy=False).reshape(-1, *original.shape[1:])
