"""Simulated camera events: muon rings among showers, with the truth about each."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from typing import Self

import numpy as np

from . import showers
from .camera import Camera
from .cleaning import clean
from .light import ring_light

# The share of real VERITAS images that hold a ring of some kind, by the Muon Hunters 2 paper.
MUON_SHARE = 0.065

NOISE_PE = 1.5
SINGLE_PE_SPREAD = 0.44
MOST_DEAD_PIXELS = 0.03
TRIGGER_PIXELS = 3

YIELD_PE_PER_DEG = 700
LARGEST_RING_DEG = 1.27
MUON_THRESHOLD_GEV = 4.75
LEAST_MUON_GEV = 5.5
# A muon flies roughly along its parent shower, which the telescopes had to see in order to trigger.
CENTRE_SPREAD_DEG = 0.65
FARTHEST_IMPACT = 2.0
OVERLAID_SHARE = 0.5

# With less than this left after cleaning, nobody could call an event a ring.
LEAST_RING_PIXELS = 14
LEAST_ARC_DEG = 90
SECTORS = 24

RING_KINDS = ("full", "partial", "truncated", "overlaid")
# For each kind: its light, its share of the background, and the range of its clarity.
BACKGROUNDS = {
    "hadron": (showers.hadron_like, 0.72, (0.7, 1.0)),
    "gamma": (showers.gamma_like, 0.15, (0.7, 1.0)),
    "chain": (showers.clump_chain, 0.05, (0.3, 0.8)),
    "near-empty": (showers.near_empty, 0.08, (0.95, 1.0)),
}


@dataclass(frozen=True)
class Events:
    """One row per event. `clarity`, from 0 to 1, is how easily a person would see its true class."""

    charges_pe: np.ndarray
    cleaned_pe: np.ndarray
    kind: np.ndarray
    clarity: np.ndarray

    def __len__(self) -> int:
        return len(self.kind)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @property
    def is_muon(self) -> np.ndarray:
        return np.isin(self.kind, RING_KINDS)


def simulate_events(*, muons: int, others: int, camera: Camera, rng: np.random.Generator) -> Events:
    """Exactly that many events of each class, in random order."""
    parts = [_exactly(muons, partial(_visible_rings, camera=camera, rng=rng))]
    counts = rng.multinomial(others, [share for _, share, _ in BACKGROUNDS.values()])
    for kind, count in zip(BACKGROUNDS, counts, strict=True):
        parts.append(_exactly(count, partial(_triggered_background, kind=kind, camera=camera, rng=rng)))
    events = Events.join(parts)
    return events[rng.permutation(len(events))]


def _exactly(count: int, survivors_of: Callable[[int], Events]) -> Events:
    events = survivors_of(count + 4)
    while len(events) < count:
        events = Events.join([events, survivors_of(2 * (count - len(events)) + 4)])
    return events[:count]


def _triggered_background(tries: int, kind: str, camera: Camera, rng: np.random.Generator) -> Events:
    light, _, clarity_range = BACKGROUNDS[kind]
    charges, cleaned = _record(light(tries, camera, rng), camera, rng)
    events = Events(charges, cleaned, np.full(tries, kind), rng.uniform(*clarity_range, tries))
    return events[np.count_nonzero(cleaned, axis=1) >= TRIGGER_PIXELS]


def _visible_rings(tries: int, camera: Camera, rng: np.random.Generator) -> Events:
    """Throw `tries` muons and keep those of which an arc survives cleaning."""
    shape = (tries, 1)
    energy_gev = LEAST_MUON_GEV * (1 + rng.pareto(1.3, shape))
    radius = LARGEST_RING_DEG * np.sqrt(1 - (MUON_THRESHOLD_GEV / energy_gev) ** 2)
    x, y = rng.normal(0, CENTRE_SPREAD_DEG, (2, *shape))
    impact = FARTHEST_IMPACT * np.sqrt(rng.random(shape))
    ring = ring_light(
        camera,
        x_deg=x,
        y_deg=y,
        radius_deg=radius,
        width_deg=np.interp(radius, [0.6, LARGEST_RING_DEG], [0.07, 0.04]),  # Slow muons scatter more.
        impact=impact,
        brightest_rad=showers.directions(tries, rng),
        yield_pe_per_deg=YIELD_PE_PER_DEG,
    )
    overlaid = rng.random(tries) < OVERLAID_SHARE
    shower = np.zeros_like(ring)
    shower[overlaid] = showers.hadron_like(int(overlaid.sum()), camera, rng)
    charges, cleaned = _record(ring + shower, camera, rng)

    on_ring = (cleaned > 0) & (ring > np.maximum(shower, NOISE_PE))
    arc_deg = _arc_deg(on_ring, np.arctan2(camera.y_deg - y, camera.x_deg - x))
    truncated = np.hypot(x, y) + radius > camera.radius_deg
    kind = np.select([overlaid, truncated[:, 0], arc_deg < 300], ["overlaid", "truncated", "partial"], default="full")
    events = Events(charges, cleaned, kind, _ring_clarity(cleaned, on_ring, arc_deg))
    return events[(on_ring.sum(axis=1) >= LEAST_RING_PIXELS) & (arc_deg >= LEAST_ARC_DEG)]


def _record(light_pe: np.ndarray, camera: Camera, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """What the photomultipliers make of the expected light: the charges before and after cleaning."""
    counts = rng.poisson(light_pe)
    charges = rng.normal(counts, np.sqrt(SINGLE_PE_SPREAD**2 * counts + NOISE_PE**2)).astype(np.float32)
    charges[rng.random(charges.shape) < rng.uniform(0, MOST_DEAD_PIXELS, (len(charges), 1))] = 0
    return charges, clean(charges, camera, noise_pe=NOISE_PE)


def _arc_deg(on_ring: np.ndarray, angle_rad: np.ndarray) -> np.ndarray:
    """How much of the circle holds ring pixels, counted in sectors."""
    sector = np.floor(angle_rad / (2 * np.pi) * SECTORS).astype(int) % SECTORS
    lit = np.zeros((len(on_ring), SECTORS), bool)
    lit[np.nonzero(on_ring)[0], sector[on_ring]] = True
    return lit.sum(axis=1) * 360 / SECTORS


def _ring_clarity(cleaned: np.ndarray, on_ring: np.ndarray, arc_deg: np.ndarray) -> np.ndarray:
    """A long arc is clear, unless a bright shower pushes it to the dark end of the colour scale."""
    ring_level = (cleaned * on_ring).sum(axis=1) / on_ring.sum(axis=1).clip(1)
    contrast = ring_level / cleaned.max(axis=1).clip(NOISE_PE)
    return np.interp(arc_deg, [75, 135, 240], [0.2, 0.65, 1]) * np.interp(contrast, [0, 0.4], [0.2, 1])
