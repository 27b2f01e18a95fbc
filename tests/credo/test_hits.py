import numpy as np
import pytest

from credo.core.hits import KINDS, simulate_hits


def simulate(count, seed=0):
    return simulate_hits(count, np.random.default_rng(seed))


@pytest.fixture(scope="module")
def hits():
    return simulate(500)


def above_background(hits, kind):
    grey = hits.pixels[hits.kind == kind].sum(axis=3, dtype=float)
    return grey - np.median(grey, axis=(1, 2), keepdims=True)


def spreads_px(hits, kind):
    """The median spread of the bright pixels across and along their main axis."""
    bright = [np.argwhere(grey > grey.max() / 3) for grey in above_background(hits, kind)]
    return np.sqrt(np.median([np.linalg.eigvalsh(np.cov(at.T, bias=True)) for at in bright], axis=0))


@pytest.mark.parametrize("count", [0, 1, 20])
def test_hits_are_60_by_60_colour_pictures(count):
    pixels = simulate(count).pixels

    assert (pixels.shape, pixels.dtype) == ((count, 60, 60, 3), np.uint8)


def test_the_seed_decides_the_hits():
    assert np.array_equal(simulate(9).pixels, simulate(9).pixels)
    assert not np.array_equal(simulate(9).pixels, simulate(9, seed=1).pixels)


def test_every_class_and_kind_appears_with_a_clarity(hits):
    assert set(hits.label) == {"spot", "track", "worm", "artefact"}
    assert set(hits.kind) == set(KINDS)
    assert 0 <= hits.clarity.min() < hits.clarity.max() <= 1


@pytest.mark.parametrize("kind", ["spot", "track", "worm"])
def test_a_particle_is_a_few_pixels_through_the_centre_of_a_dark_frame(hits, kind):
    light = above_background(hits, kind)

    assert np.median(hits.pixels[hits.kind == kind], axis=(1, 2, 3)).max() < 20
    assert np.median((light > 50).sum(axis=(1, 2))) < 70
    assert np.median(light[:, 30, 30]) > 50


def test_spots_are_small_tracks_straight_and_worms_bent(hits):
    spot, track, worm = (spreads_px(hits, kind) for kind in ["spot", "track", "worm"])

    assert track[1] > 2 * spot[1]
    assert worm[0] > 1.5 * track[0]
