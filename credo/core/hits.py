"""Simulated hits in a covered phone camera, as the CREDO app crops them, with the truth about each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

SIZE_PX = 60
# The app centres its crop on the pixel that set off the trigger.
CENTRE_PX = 30
PATH_POINTS = 49

# Each kind's maker returns grey levels (count, SIZE_PX, SIZE_PX) and each hit's clarity (count,).
Drawn = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Hits:
    """One row per hit. `clarity`, from 0 to 1, is how easily a person would see its true class."""

    pixels: np.ndarray
    label: np.ndarray
    kind: np.ndarray
    clarity: np.ndarray


@dataclass(frozen=True)
class Kind:
    label: str
    share: float
    make: Callable[[int, np.random.Generator], Drawn]


def simulate_hits(count: int, rng: np.random.Generator) -> Hits:
    """`count` hits of random kinds, as RGB bytes of shape (count, 60, 60, 3)."""
    chosen = rng.choice(len(KINDS), count, p=[kind.share for kind in KINDS.values()])
    light, clarity = np.zeros((count, SIZE_PX, SIZE_PX), np.float32), np.zeros(count)
    for index, kind in enumerate(KINDS.values()):
        rows = chosen == index
        light[rows], clarity[rows] = kind.make(int(rows.sum()), rng)
    labels = np.array([kind.label for kind in KINDS.values()])
    return Hits(_photograph(light, rng), labels[chosen], np.array(list(KINDS))[chosen], clarity)


def _spot(count: int, rng: np.random.Generator) -> Drawn:
    """A particle that crosses the sensor head-on."""
    length = rng.uniform(0, 3, count)
    light, visibility = _ionisation(_path(length, 0, 0, rng), rng.uniform(0.6, 1.1, count), rng)
    return light, visibility * np.interp(length, [1.5, 3], [1, 0.6])


def _track(count: int, rng: np.random.Generator) -> Drawn:
    """A muon that crosses it at a shallow angle. A short track looks like a spot."""
    length = np.minimum(5 + rng.exponential(11, count), 60)
    light, visibility = _ionisation(_path(length, 0, 0.005, rng), rng.uniform(0.5, 0.85, count), rng)
    return light, visibility * np.interp(length, [5, 12], [0.4, 1])


def _worm(count: int, rng: np.random.Generator) -> Drawn:
    """A slow electron, scattered on its way. One that hardly bends looks like a track."""
    length = np.minimum(9 + rng.exponential(12, count), 50)
    turn = rng.choice([-1, 1], count) * rng.uniform(1.2, 4, count)
    path = _path(length, turn, 0.2, rng)
    light, visibility = _ionisation(path, rng.uniform(0.5, 0.85, count), rng)
    detour_px = length - np.abs(path[:, -1] - path[:, 0])
    return light, visibility * np.interp(detour_px, [0, 4], [0.2, 1])


def _noise(count: int, rng: np.random.Generator) -> Drawn:
    """A badly covered or warm sensor, whose grain alone set off the trigger."""
    level = rng.uniform(20, 55, count)
    light = level[:, None, None] * (1 + 0.07 * rng.standard_normal((count, SIZE_PX, SIZE_PX)))
    light[:, CENTRE_PX, CENTRE_PX] *= 1.4
    return light, np.interp(level, [20, 35], [0.7, 1])


def _hot_pixel(count: int, rng: np.random.Generator) -> Drawn:
    """One faulty pixel, which is easily taken for a spot."""
    light = np.zeros((count, SIZE_PX, SIZE_PX))
    light[:, CENTRE_PX, CENTRE_PX] = rng.uniform(50, 200, count)
    return light, rng.uniform(0.2, 0.6, count)


def _glow(count: int, rng: np.random.Generator) -> Drawn:
    """Light that leaks in past the cover."""
    path = _path(rng.uniform(0, 60, count), rng.normal(0, 1, count), 0.05, rng)
    path += rng.normal(0, 9, (count, 1)) + 1j * rng.normal(0, 9, (count, 1))
    light = _stroke(path, rng.uniform(6, 18, count), np.ones(path.shape))
    return light * rng.uniform(60, 260, (count, 1, 1)), rng.uniform(0.9, 1, count)


def _streak(count: int, rng: np.random.Generator) -> Drawn:
    """A lamp that sweeps over an uncovered lens: like a track, but thick and overexposed."""
    width = rng.uniform(1.3, 4, count)
    path = _path(rng.uniform(20, 60, count), rng.normal(0, 0.6, count), 0.02, rng)
    light = _stroke(path, width, np.ones(path.shape))
    return light * rng.uniform(150, 600, (count, 1, 1)), np.interp(width, [1.3, 2.5], [0.5, 1])


KINDS = {
    "spot": Kind("spot", 0.22, _spot),
    "track": Kind("track", 0.2, _track),
    "worm": Kind("worm", 0.18, _worm),
    "noise": Kind("artefact", 0.14, _noise),
    "hot-pixel": Kind("artefact", 0.04, _hot_pixel),
    "glow": Kind("artefact", 0.11, _glow),
    "streak": Kind("artefact", 0.11, _streak),
}


def _path(
    length_px: np.ndarray, turn_rad: np.ndarray | float, wobble_rad: float, rng: np.random.Generator
) -> np.ndarray:
    """Points x + iy, shape (count, PATH_POINTS), of lines through the centre that turn by `turn_rad`."""
    count = len(length_px)
    turns = rng.normal(np.reshape(turn_rad, (-1, 1)) / PATH_POINTS, wobble_rad, (count, PATH_POINTS))
    heading = rng.uniform(0, 2 * np.pi, (count, 1)) + turns.cumsum(axis=1)
    points = (length_px[:, None] / (PATH_POINTS - 1) * np.exp(1j * heading)).cumsum(axis=1)
    trigger = points[np.arange(count), rng.integers(PATH_POINTS, size=count)]
    within_pixel = rng.uniform(-0.5, 0.5, count) + 1j * rng.uniform(-0.5, 0.5, count)
    return points + (CENTRE_PX * (1 + 1j) + within_pixel - trigger)[:, None]


def _stroke(path: np.ndarray, width_px: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Blur each path's weighted points into a picture whose brightest pixel is 1."""
    axis, width = np.arange(SIZE_PX), width_px[:, None, None]
    # A Gaussian is separable, so the sum over the points is one matrix product.
    rows = np.exp(-0.5 * ((axis - path.imag[..., None]) / width) ** 2) * weights[..., None]
    columns = np.exp(-0.5 * ((axis - path.real[..., None]) / width) ** 2)
    light = rows.transpose(0, 2, 1) @ columns
    return light / light.max(axis=(1, 2), keepdims=True)


def _ionisation(path: np.ndarray, width_px: np.ndarray, rng: np.random.Generator) -> Drawn:
    """The uneven trail of a charged particle, and how well it stands out."""
    peak = rng.lognormal(np.log(110), 0.5, len(path)).clip(35, 400)
    light = _stroke(path, width_px, rng.lognormal(0, 0.45, path.shape))
    return light * peak[:, None, None], np.interp(peak, [35, 90], [0.6, 1])


def _photograph(light: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add what differs from phone to phone: colour cast, black level and dark noise."""
    count = len(light)
    tint = rng.uniform(0.55, 1, (count, 1, 1, 3)).astype(np.float32)
    tint /= tint.max(axis=3, keepdims=True)
    # Phones store colour at half resolution, so colour speckle comes in blocks of 2×2.
    speckle = rng.standard_normal((count, SIZE_PX // 2, SIZE_PX // 2, 3), np.float32)
    speckle = speckle.repeat(2, axis=1).repeat(2, axis=2)
    # Some phones report black as 16, the bottom of the video range.
    black = np.where(rng.random(count) < 0.25, 16, rng.uniform(0, 3, count))[:, None, None]
    grain = rng.uniform(0, 1.5, (count, 1, 1)) * rng.standard_normal(light.shape, np.float32)
    dark = (black + grain).astype(np.float32)[..., None]
    pixels = dark + light[..., None] * tint + 0.35 * np.sqrt(light[..., None] + 1) * speckle
    return np.rint(pixels.clip(0, 255)).astype(np.uint8)
