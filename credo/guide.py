"""The CREDO preset's tutorial and field guide, with simulated examples."""

from functools import cache

import numpy as np
from django.utils.translation import gettext_lazy as _

from community.guides import LAST_STEP, TAG_STEP, Guide, PresetGuide, Section
from credo.core.hits import KINDS, simulate_hits

EXAMPLES_PER_KIND = 6


@cache
def _clearest() -> dict[str, np.ndarray]:
    hits = simulate_hits(200, np.random.default_rng(0))
    order = np.argsort(-hits.clarity, kind="stable")
    return {kind: hits.pixels[order[hits.kind[order] == kind][:EXAMPLES_PER_KIND]] for kind in KINDS}


def draw_example(kind: str, number: int) -> np.ndarray:
    return _clearest()[kind][number]


def _four(kind: str) -> list[str]:
    return [f"{kind}-{number}" for number in range(1, 5)]


STEPS = [
    Section(
        _("Particles leave three shapes"),
        _(
            "Each picture is a small part of a covered phone camera’s sensor, with the hit in the middle. A particle "
            "leaves a round spot, a straight track or a bent worm on a dark background."
        ),
        ["spot-0", "track-0", "worm-0"],
    ),
    Section(
        _("The rest are artefacts"),
        _("Stray light and faulty sensors set off the detector too. Anything large, blurred or grainy is an artefact."),
        ["glow-0", "streak-0", "noise-0"],
    ),
    TAG_STEP,
    LAST_STEP,
]
CLASSES = [
    Section(
        text=_("A small, round dot, a few pixels across. The particle went through the sensor head-on."),
        pictures=_four("spot"),
    ),
    Section(
        text=_("A thin, straight line. A fast particle, most likely a muon, crossed the sensor at a shallow angle."),
        pictures=_four("track"),
    ),
    Section(
        text=_("A thin line that bends or curls. A slow electron was knocked about on its way."),
        pictures=_four("worm"),
    ),
    Section(
        text=_("No particle: a wide glow, a thick and overexposed streak, grain all over, or one sharp pixel."),
        pictures=["glow-1", "streak-1", "noise-1", "hot-pixel-0"],
    ),
]
CAPTIONS = {
    "spot": _("Spot"),
    "track": _("Track"),
    "worm": _("Worm"),
    "glow": _("Stray light"),
    "streak": _("Streak"),
    "noise": _("Grain"),
    "hot-pixel": _("Faulty pixel"),
}

CREDO = PresetGuide(Guide(STEPS, CLASSES), draw_example, CAPTIONS)
