"""The McAdams transform (Patino et al. 2021), a baseline that a retrained attacker undoes."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from voxveil.dsp import Floats
from voxveil.dsp.signal import fit, frames, hann, resample, rms

_RATE, _HOP, _ORDER = 16_000, 160, 20
_COEFFICIENTS = (0.5, 0.9)

Doubles = NDArray[np.float64]


class McAdams:
    """Moves the formants, and keeps pitch and excitation. A voice is the exponent."""

    keeps_excitation = True

    def prepare(self) -> None:
        """Nothing is needed."""

    def draw(self, count: int, rng: Generator) -> list[float]:
        """Draw exponents, each far from the one before."""
        first, (low, high) = rng.random(), _COEFFICIENTS
        return [low + (high - low) * ((first + 0.382 * index) % 1) for index in range(count)]

    def convert(self, audio: Floats, rate: int, voice: float, rng: Generator) -> Floats:
        """Raise the angle of each pole of each frame's all-pole model to the power `voice`."""
        window = np.sqrt(hann(2 * _HOP))
        padded = np.pad(resample(audio, rate, _RATE), (0, 2 * _HOP))
        rows = (frames(padded, 2 * _HOP, _HOP) * window).astype(np.float64)
        old = burg(rows, _ORDER)
        halves = (_filter(rows, old, _move_poles(old, voice)) * window).reshape(len(rows), 2, _HOP)
        joined = (halves[:-1, 1] + halves[1:, 0]).ravel().astype(np.float32)
        output = fit(resample(joined, _RATE, rate), len(audio))
        if not output.any():
            return output
        return output * np.float32(min(rms(audio) / rms(output), 0.99 / np.abs(output).max()))


def burg(rows: Doubles, order: int) -> Doubles:
    """Return each row's prediction polynomial, which starts with 1."""
    polynomial = np.zeros((len(rows), order + 1))
    polynomial[:, 0] = 1
    forward, backward = rows[:, 1:], rows[:, :-1]
    for step in range(1, order + 1):
        energy = np.vecdot(forward, forward) + np.vecdot(backward, backward)
        reflection = (-2 * np.vecdot(forward, backward) / (energy + 1e-30))[:, None]
        polynomial[:, : step + 1] += reflection * polynomial[:, step::-1]
        forward, backward = forward + reflection * backward, backward + reflection * forward
        forward, backward = forward[:, 1:], backward[:, :-1]
    return polynomial


def _move_poles(polynomial: Doubles, exponent: float) -> Doubles:
    companion = np.tile(np.eye(_ORDER, k=-1), (len(polynomial), 1, 1))
    companion[:, 0] = -polynomial[:, 1:]
    poles = np.linalg.eigvals(companion).astype(complex)
    angles = np.sign(poles.imag) * np.abs(np.angle(poles)) ** exponent
    poles = np.where(poles.imag == 0, poles, np.abs(poles) * np.exp(1j * angles))
    moved = np.zeros(polynomial.shape, complex)
    moved[:, 0] = 1
    for pole in poles.T:
        moved[:, 1:] -= pole[:, None] * moved[:, :-1]
    return np.asarray(moved.real)


def _filter(rows: Doubles, zeros: Doubles, poles: Doubles) -> Doubles:
    """Filter each row by its own two polynomials, from rest."""
    source = np.pad(rows.T, ((_ORDER, 0), (0, 0)))
    output, zeros, poles = np.zeros_like(source), zeros.T[::-1].copy(), poles.T[:0:-1].copy()
    for time in range(rows.shape[1]):
        output[time + _ORDER] = np.einsum("kr,kr->r", source[time : time + _ORDER + 1], zeros)
        output[time + _ORDER] -= np.einsum("kr,kr->r", output[time : time + _ORDER], poles)
    return output[_ORDER:].T
