"""Simulated background: showers, and things that a volunteer could take for part of a ring.

Each function returns the expected photoelectrons of `count` events, shape (count, pixels).
"""

import numpy as np

from .camera import Camera
from .light import ellipse_light

LARGEST_SHOWER_PE = 10_000


def gamma_like(count: int, camera: Camera, rng: np.random.Generator) -> np.ndarray:
    """One narrow ellipse with a tail."""
    x, y = _points_in_disc(count, camera.radius_deg, rng)
    return ellipse_light(
        camera,
        x_deg=x,
        y_deg=y,
        length_deg=rng.uniform(0.1, 0.4, (count, 1)),
        width_deg=rng.uniform(0.04, 0.12, (count, 1)),
        angle_rad=directions(count, rng),
        size_pe=_shower_sizes(count, 80, rng),
        tail=1.6,
    )


def hadron_like(count: int, camera: Camera, rng: np.random.Generator) -> np.ndarray:
    """A broad ellipse with one to five clumps strewn about it."""
    shape = (count, 1)
    x, y = _points_in_disc(count, camera.radius_deg, rng)
    size = _shower_sizes(count, 200, rng)
    # Bright showers are the large ones: a faint one spread as widely would not have triggered.
    extent = (np.log(size / 100) / np.log(30) * rng.uniform(0.4, 1.2, shape)).clip(0, 1)
    length = 0.2 + 0.5 * extent
    light = ellipse_light(
        camera,
        x_deg=x,
        y_deg=y,
        length_deg=length,
        width_deg=0.1 + 0.25 * extent * rng.uniform(0.3, 1, shape),
        angle_rad=directions(count, rng),
        size_pe=0.7 * size,
    )
    clumps = rng.integers(1, 6, shape)
    for clump in range(5):
        clump_size = (clump < clumps) * 0.3 * size / clumps * rng.uniform(0.5, 1.5, shape)
        light += _clump(rng.normal(x, 1.2 * length), rng.normal(y, 1.2 * length), clump_size, camera, rng)
    return light


def clump_chain(count: int, camera: Camera, rng: np.random.Generator) -> np.ndarray:
    """Three to six clumps along a bent line: the hard negative."""
    shape = (count, 1)
    x, y = _points_in_disc(count, 0.8 * camera.radius_deg, rng)
    heading, bend = directions(count, rng), rng.normal(0, 0.35, shape)
    clumps = rng.integers(3, 7, shape)
    light = np.zeros((count, len(camera)))
    for clump in range(6):
        light += _clump(x, y, (clump < clumps) * rng.lognormal(np.log(55), 0.5, shape), camera, rng)
        step = rng.uniform(0.2, 0.45, shape)
        heading = heading + rng.normal(bend, 0.3)
        x, y = x + step * np.cos(heading), y + step * np.sin(heading)
    return light


def near_empty(count: int, camera: Camera, rng: np.random.Generator) -> np.ndarray:
    """One clump that barely survives cleaning."""
    x, y = _points_in_disc(count, camera.radius_deg, rng)
    return _clump(x, y, rng.uniform(30, 60, (count, 1)), camera, rng)


def _points_in_disc(count: int, radius: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    distance, angle = radius * np.sqrt(rng.random((count, 1))), directions(count, rng)
    return distance * np.cos(angle), distance * np.sin(angle)


def directions(count: int, rng: np.random.Generator) -> np.ndarray:
    return rng.uniform(0, 2 * np.pi, (count, 1))


def _shower_sizes(count: int, least_pe: float, rng: np.random.Generator) -> np.ndarray:
    return np.minimum(least_pe * (1 + rng.pareto(1.3, (count, 1))), LARGEST_SHOWER_PE)


def _clump(
    x_deg: np.ndarray, y_deg: np.ndarray, size_pe: np.ndarray, camera: Camera, rng: np.random.Generator
) -> np.ndarray:
    count = len(size_pe)
    return ellipse_light(
        camera,
        x_deg=x_deg,
        y_deg=y_deg,
        length_deg=rng.uniform(0.06, 0.14, (count, 1)),
        width_deg=rng.uniform(0.04, 0.08, (count, 1)),
        angle_rad=directions(count, rng),
        size_pe=size_pe,
    )
