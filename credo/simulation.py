"""Simulated phone-camera hits as a project's images."""

from dataclasses import dataclass

import numpy as np

from aggregate.simulated_images import BLOCK_IMAGES, Block, Simulator
from credo.core.hits import simulate_hits


@dataclass(frozen=True)
class HitSimulator(Simulator):
    preset = "credo"

    @property
    def series(self) -> str:
        return f"simulated-hits-seed{self.seed}"

    def block(self, number: int, rng: np.random.Generator) -> Block:
        hits = simulate_hits(BLOCK_IMAGES, rng)
        return Block(hits.pixels, hits.label, hits.kind, hits.clarity)
