"""Which channels hear the same sound, and one signal for each group of them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

import numpy as np

from voxveil.dsp import Floats
from voxveil.dsp.mel import mel_power
from voxveil.dsp.signal import fast_size, fit, resample, rms
from voxveil.engine.chunks import windows

_RATE, _HOP, _BANDS = 8000, 160, 16
_WINDOW_SECONDS = 10
_LAGS = 8  # In hops.
_CORRELATION_THRESHOLD = 0.5
_FAINT_RATIO = 0.18  # 30 dB, in the square root of an amplitude.
_MAX_DELAY_SECONDS = 0.16  # Between two channels.


def group_channels(tracks: Sequence[tuple[Iterable[Floats], int, int]]) -> list[int]:
    """Number the group of each channel of all tracks, given as (blocks, rate, channels).

    Channels share a group if their bands grow louder and softer together. Delay, reverberation and
    polarity leave that intact, while the faint echo of a call's other side does not bring it about.
    """
    count = sum(channels for _, _, channels in tracks)
    if count == 1:
        return [0]
    products = np.zeros((_LAGS + 1, count, count))
    for parts in zip_longest(*(_envelopes(blocks, rate) for blocks, rate, _ in tracks)):
        envelopes = np.zeros((count, _WINDOW_SECONDS * _RATE // _HOP + 1 + _LAGS, _BANDS))
        first = 0
        for part, (_, _, channels) in zip(parts, tracks, strict=True):
            if part is not None:
                envelopes[first : first + channels, : part.shape[1]] = part
            first += channels
        for lag in range(_LAGS + 1):
            products[lag] += np.einsum("atb,ctb->ac", envelopes, np.roll(envelopes, lag, axis=1))
    spreads = np.sqrt(products[0].diagonal())
    linked = products.max(0) > _CORRELATION_THRESHOLD * np.outer(spreads, spreads)
    # Faint channels come last, so that a lone talker is group 0 on whichever channel.
    groups = np.arange(count) + count * (spreads < _FAINT_RATIO * spreads.max())
    linked[spreads == 0, groups.argmin()] = True
    for one, other in np.argwhere(linked):
        low, high = sorted(groups[[one, other]])
        groups[groups == high] = low
    return [int(group) for group in np.unique(groups, return_inverse=True)[1]]


def separate(audio: Floats, rate: int) -> list[Floats]:
    """Return one signal for each group in some seconds of (frames, channels)."""
    groups = np.array(group_channels([([audio], rate, audio.shape[1])]))
    return [mix(audio[:, groups == group], rate)[0] for group in np.unique(groups)]


def mix(audio: Floats, rate: int) -> tuple[Floats, Floats]:
    """Return one signal for a group's channels, and each channel's level relative to it.

    A plain mean would cancel a talker who arrives inverted or late in one of them.
    """
    levels = np.array([rms(channel) for channel in audio.T], np.float32)
    if audio.shape[1] == 1 or not levels.any():
        return audio[:, 0], np.ones_like(levels)
    reach = round(_MAX_DELAY_SECONDS * rate)
    size = fast_size(len(audio) + 2 * reach)
    loudest = int(levels.argmax())
    total = audio[:, loudest].copy()
    reference = np.fft.rfft(total, size).conj()
    for channel in np.delete(audio, loudest, axis=1).T:
        correlation = np.fft.irfft(np.fft.rfft(channel, size) * reference, size)
        correlation = np.roll(correlation, reach)[: 2 * reach + 1]
        best = int(np.abs(correlation).argmax())
        total += np.copysign(1, correlation[best]) * fit(np.pad(channel, reach)[best:], len(total))
    return total * (levels.max() / rms(total)), levels / levels.max()


def _envelopes(blocks: Iterable[Floats], rate: int) -> Iterator[Floats]:
    """Yield each window's compressed band levels less their means, as (channels, hops, bands)."""
    for window in windows(blocks, _WINDOW_SECONDS * rate):
        narrow = np.pad(resample(window, rate, _RATE), ((0, 1), (0, 0)))
        powers = [mel_power(c, rate=_RATE, size=256, hop=_HOP, bands=_BANDS) for c in narrow.T]
        levels = np.stack(powers) ** np.float32(0.25)
        yield levels - levels.mean(1, keepdims=True)
