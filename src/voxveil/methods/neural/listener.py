"""From sound to codes: which frames are to be spoken, and which speech cannot be."""

import numpy as np
from numpy.typing import NDArray

from voxveil.dsp import Floats
from voxveil.dsp.signal import fit, runs, widen
from voxveil.methods.base import BLIP
from voxveil.methods.neural.confidence import is_ruined, unclear_segments
from voxveil.methods.neural.mapper import POOLED
from voxveil.methods.neural.overlooked import overlooked
from voxveil.pretrained.runtime import Flexible
from voxveil.pretrained.whisper import FRAME, RATE, leveled_log_mel
from voxveil.timeline import Segment

# A stretch is speech if its logits stay above the first, and above the second for more frames
# than a click gets.
_SPEECH_THRESHOLD, _PEAK_THRESHOLD, _CLICK_FRAMES = -1.0, 2.0, 5
_MARGIN_FRAMES = 8  # Of silence, which the voice gets on either side of a stretch.
# A stretch that is heard alone gets so many frames of its surroundings, and then of silence.
_CONTEXT_FRAMES, _SILENT_FRAMES = 3, 50
_MIN_SHARE = 0.5  # Of that stretch, which must then be found.
_REPORT_THRESHOLD = 0.8  # A probability of speech that words reach, and household noises seldom.
_MAX_BLIP_FRAMES = 50
_UNREADABLE = "the speech is too faint or muffled to make out"


def listen(audio: Floats, mapper: Flexible) -> tuple[Floats, NDArray[np.bool_], list[Segment]]:
    """Return codes for audio at 16 kHz, a mark on each frame to speak, and the unclear speech.

    Speech that the mapper overlooks is played to it again, alone. What it still cannot make out
    stays silent, and is unclear if the segmentation model is sure that it is speech.
    """
    mel = _spectrum(audio)
    codes, logits, quality = mapper.run(mel=mel)
    speech = _speech(logits)
    found, unclear = widen(speech, _MARGIN_FRAMES), list(unclear_segments(quality, speech, mel))
    for first, end, probability in overlooked(audio, found):
        frames = np.arange(max(first - _CONTEXT_FRAMES, 0), min(end + _CONTEXT_FRAMES, len(found)))
        own = fit(audio[frames[0] * FRAME :], len(frames) * FRAME)
        again, logits, quality = mapper.run(mel=_spectrum(np.pad(own, _SILENT_FRAMES * FRAME)))
        places = _SILENT_FRAMES + np.arange(len(frames))
        said = _speech(logits)[places]
        clear = not is_ruined(quality[places // POOLED])
        if clear and widen(said, _MARGIN_FRAMES).mean() >= _MIN_SHARE:
            speech[frames] |= said
            new = ~found[frames]
            for half in (0, 1):  # A frame has two rows of codes.
                codes[2 * frames[new] + half] = again[2 * places[new] + half]
        elif probability > _REPORT_THRESHOLD:
            kind = BLIP if end - first <= _MAX_BLIP_FRAMES else _UNREADABLE
            unclear.append(Segment(first * FRAME / RATE, end * FRAME / RATE, kind))
    return codes, widen(speech, _MARGIN_FRAMES), unclear


def _spectrum(audio: Floats) -> Floats:
    step = POOLED * FRAME
    return leveled_log_mel(fit(audio, (len(audio) // step + 1) * step))


def _speech(logits: Floats) -> NDArray[np.bool_]:
    speech = np.zeros(len(logits), bool)
    for first, end in runs(logits > _SPEECH_THRESHOLD):
        speech[first:end] = np.sum(logits[first:end] > _PEAK_THRESHOLD) > _CLICK_FRAMES
    return speech
