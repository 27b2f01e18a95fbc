"""Simulated VERITAS events as a project's images."""

from dataclasses import dataclass

import numpy as np

from aggregate.simulated_images import BLOCK_IMAGES, Block, Simulator
from files.errors import InputError
from veritas.core.camera import veritas_camera
from veritas.core.drawing import draw
from veritas.core.events import MUON_SHARE, simulate_events


@dataclass(frozen=True)
class MuonSimulator(Simulator):
    preset = "muon"
    muon_share: float = MUON_SHARE

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.muon_share <= 1:
            raise InputError(f"The muon share is a fraction from 0 to 1, such as 0.5, not {self.muon_share:g}.")

    @property
    def series(self) -> str:
        return f"simulated-events-seed{self.seed}-share{self.muon_share:g}"

    def block(self, number: int, rng: np.random.Generator) -> Block:
        # Rounding the running total keeps the share exact, however many blocks there are.
        before, after = (round(blocks * BLOCK_IMAGES * self.muon_share) for blocks in (number, number + 1))
        muons, camera = after - before, veritas_camera()
        events = simulate_events(muons=muons, others=BLOCK_IMAGES - muons, camera=camera, rng=rng)
        labels = np.where(events.is_muon, "muon", "non-muon")
        return Block(draw(events.cleaned_pe, camera), labels, events.kind, events.clarity)
