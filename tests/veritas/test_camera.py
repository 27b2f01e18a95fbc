import numpy as np
import pytest

from veritas.core.camera import veritas_camera
from veritas.core.cleaning import clean
from veritas.core.drawing import draw

CAMERA = veritas_camera()
DARK_BLUE, DARK_RED, WHITE = [0, 0, 128], [128, 0, 0], [255, 255, 255]


def event(charges_by_pixel):
    charges = np.zeros((1, len(CAMERA)))
    charges[0, list(charges_by_pixel)] = list(charges_by_pixel.values())
    return charges


def test_the_pixels_lie_in_the_real_cameras_channel_order(test_data):
    real = np.genfromtxt(test_data / "veritas-camera" / "pixels.csv", delimiter=",", names=True)

    np.testing.assert_allclose(CAMERA.x_deg, real["x_deg"], atol=1e-4)
    np.testing.assert_allclose(CAMERA.y_deg, real["y_deg"], atol=1e-4)


def test_the_499_pixels_have_the_real_cameras_numbers_of_neighbours():
    neighbours = (CAMERA.neighbours < len(CAMERA)).sum(axis=1)

    assert np.bincount(neighbours).tolist() == [0, 0, 0, 24, 36, 18, 421]
    assert sorted(CAMERA.neighbours[0]) == [1, 2, 3, 4, 5, 6]


# Pixels 0, 1, 7 and 19 are neighbours along a line.
@pytest.mark.parametrize(
    ("charges", "kept"),
    [
        ({0: 9, 1: 9}, [0, 1]),
        ({0: 9, 1: 3, 7: 3}, [0, 1]),
        ({0: 9, 1: 2}, []),
        ({0: 4, 1: 4, 7: 4}, []),
        ({0: 9, 19: 9}, []),
        ({498: 9, 463: 3}, []),
    ],
)
def test_cleaning_keeps_only_core_pixels_and_their_borders(charges, kept):
    cleaned = clean(event(charges), CAMERA, noise_pe=1)

    assert np.array_equal(cleaned, event({pixel: charges[pixel] for pixel in kept}))


def test_a_picture_runs_from_dark_blue_to_dark_red_on_white_whatever_the_brightness():
    faint, bright = draw(np.vstack([event({0: 5}), event({0: 5000})]), CAMERA)

    assert faint.shape == (96, 96, 3)
    assert [faint[at].tolist() for at in [(48, 48), (48, 20), (0, 0)]] == [DARK_RED, DARK_BLUE, WHITE]
    assert np.array_equal(faint, bright)


def test_an_empty_event_is_a_plain_camera():
    assert draw(event({}), CAMERA)[0, 48, 48].tolist() == DARK_BLUE


@pytest.mark.parametrize("pixel", [0, 100, 300, 470, 498])
def test_a_pixel_is_a_point_up_hexagon_in_its_place_without_stretching(pixel):
    picture = draw(event({pixel: 1}), CAMERA, size_px=480)[0]
    rows, columns = np.nonzero((picture == DARK_RED).all(axis=2))
    px_per_deg = 20 / CAMERA.pitch_deg

    assert columns.mean() == pytest.approx(239.5 + px_per_deg * CAMERA.x_deg[pixel], abs=0.6)
    assert rows.mean() == pytest.approx(239.5 - px_per_deg * CAMERA.y_deg[pixel], abs=0.6)
    assert rows.std() == pytest.approx(columns.std(), rel=0.08)
    assert (rows == rows.min()).sum() < (columns == columns.min()).sum()
