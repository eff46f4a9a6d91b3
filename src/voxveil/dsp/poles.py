"""All-pole models of many frames at once, compiled. Each array's last axis is the frame."""

import numba
import numpy as np
from numpy.typing import NDArray

from voxveil.dsp import Floats

Doubles = NDArray[np.float64]

ORDER = 20

_LANES = 32  # Frames that are worked on together: they fit the cache, and fill its vector units.
_MAX_ROUNDS, _STEP_TOLERANCE, _REAL_TOLERANCE = 80, 1e-10, 1e-7

_compiled = numba.njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"arcp", "contract", "reassoc", "nsz"}
)


@_compiled
def move_poles(rows: Floats, exponent: float) -> Floats:
    """Filter each row's residual through its poles, with their angles raised to `exponent`."""
    output, block = np.empty_like(rows), np.zeros((rows.shape[1], _LANES))
    for start in range(0, len(rows), _LANES):
        count = min(_LANES, len(rows) - start)
        for lane in range(count):
            for time in range(len(block)):
                block[time, lane] = rows[start + lane, time]
        old = burg(block)
        real, imaginary = roots(old)
        filtered = _filter(block, old, _polynomial(real, imaginary, exponent))
        for lane in range(count):
            for time in range(len(block)):
                output[start + lane, time] = filtered[ORDER + time, lane]
    return output


@_compiled
def burg(block: Doubles) -> Doubles:
    """Return the prediction polynomials, which start with 1."""
    length, lanes = block.shape
    forward, backward, polynomial = block.copy(), block.copy(), np.zeros((ORDER + 1, lanes))
    polynomial[0] = 1
    for step in range(1, ORDER + 1):
        reflection, energy, before = np.zeros(lanes), np.zeros(lanes), polynomial.copy()
        for time in range(length - step):
            ahead, behind = forward[time + step], backward[time]
            for lane in range(lanes):
                reflection[lane] += ahead[lane] * behind[lane]
                energy[lane] += ahead[lane] ** 2 + behind[lane] ** 2
        for lane in range(lanes):
            reflection[lane] *= -2 / (energy[lane] + 1e-30)
        for time in range(length - step):
            ahead, behind = forward[time + step], backward[time]
            for lane in range(lanes):
                f, b = ahead[lane], behind[lane]
                ahead[lane], behind[lane] = f + reflection[lane] * b, b + reflection[lane] * f
        for tap in range(1, step + 1):
            for lane in range(lanes):
                polynomial[tap, lane] += reflection[lane] * before[step - tap, lane]
    return polynomial


@_compiled
def roots(polynomial: Doubles) -> tuple[Doubles, Doubles]:
    """Return the roots' real and imaginary parts, by Aberth's iteration."""
    lanes = polynomial.shape[1]
    real, imaginary = np.empty((ORDER, lanes)), np.empty((ORDER, lanes))
    for root in range(ORDER):
        angle = 2 * np.pi * (root + 0.35) / ORDER
        real[root], imaginary[root] = 0.92 * np.cos(angle), 0.92 * np.sin(angle)
    pr, pi, dr, di, sr, si = [np.empty(lanes) for _ in range(6)]
    moving = np.ones(ORDER, np.bool_)
    for _ in range(_MAX_ROUNDS):
        for root in range(ORDER):
            if not moving[root]:
                continue
            x, y = real[root], imaginary[root]
            pr[:], pi[:], dr[:], di[:], sr[:], si[:] = 1, 0, 0, 0, 0, 0
            for tap in range(1, ORDER + 1):  # The polynomial and its derivative.
                coefficient = polynomial[tap]
                for n in range(lanes):
                    a, b, c, d = pr[n], pi[n], dr[n], di[n]
                    dr[n], di[n] = c * x[n] - d * y[n] + a, c * y[n] + d * x[n] + b
                    pr[n], pi[n] = a * x[n] - b * y[n] + coefficient[n], a * y[n] + b * x[n]
            for other in range(ORDER):  # The other roots' repulsion. Its own term is 0.
                u, v = real[other], imaginary[other]
                for n in range(lanes):
                    a, b = x[n] - u[n], y[n] - v[n]
                    scale = 1 / (a * a + b * b + 1e-100)
                    sr[n], si[n] = sr[n] + a * scale, si[n] - b * scale
            unsettled = 0
            for n in range(lanes):
                a = dr[n] - (pr[n] * sr[n] - pi[n] * si[n])
                b = di[n] - (pr[n] * si[n] + pi[n] * sr[n])
                scale = 1 / (a * a + b * b + 1e-200)
                c, d = (pr[n] * a + pi[n] * b) * scale, (pi[n] * a - pr[n] * b) * scale
                x[n], y[n] = x[n] - c, y[n] - d
                # Silence has all its roots at 0, where they would never settle.
                unsettled += (c * c + d * d > _STEP_TOLERANCE) & (polynomial[1, n] != 0)
            moving[root] = unsettled > 0
    return real, imaginary


@_compiled
def _polynomial(real: Doubles, imaginary: Doubles, exponent: float) -> Doubles:
    """Multiply out the moved poles. A real one stays, and one above the axis stands for a pair."""
    result = np.zeros((ORDER + 1, real.shape[1]))
    result[0] = 1
    for lane in range(real.shape[1]):
        for root in range(ORDER):
            x, y = real[root, lane], imaginary[root, lane]
            first, second = -x, 0.0
            if y < -_REAL_TOLERANCE:
                continue
            if y > _REAL_TOLERANCE:
                second = min(x * x + y * y, 1.0)
                first = -2 * np.sqrt(second) * np.cos(np.arctan2(y, x) ** exponent)
            for tap in range(ORDER, 1, -1):
                result[tap, lane] += first * result[tap - 1, lane] + second * result[tap - 2, lane]
            result[1, lane] += first
    return result


@_compiled
def _filter(block: Doubles, zeros: Doubles, poles: Doubles) -> Doubles:
    """Filter from rest. The output starts with `ORDER` rows of that rest."""
    length, lanes = block.shape
    output, total = np.zeros((ORDER + length, lanes)), np.empty(lanes)
    for time in range(length):
        for lane in range(lanes):
            total[lane] = block[time, lane]
        for tap in range(1, min(time, ORDER) + 1):
            a, x, b, y = zeros[tap], block[time - tap], poles[tap], output[ORDER + time - tap]
            for lane in range(lanes):
                total[lane] += a[lane] * x[lane] - b[lane] * y[lane]
        for lane in range(lanes):
            output[ORDER + time, lane] = total[lane]
    return output
