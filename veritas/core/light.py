"""The photoelectrons that muon rings and air showers are expected to leave in each pixel.

Every parameter has one row per event, shape (events, 1), and every result has shape (events, pixels).
"""

import numpy as np

from .camera import Camera


def ring_light(
    camera: Camera,
    *,
    x_deg: np.ndarray,
    y_deg: np.ndarray,
    radius_deg: np.ndarray,
    width_deg: np.ndarray,
    impact: np.ndarray,
    brightest_rad: np.ndarray,
    yield_pe_per_deg: float,
) -> np.ndarray:
    """A muon that passes `impact` mirror radii from the mirror's centre.

    `yield_pe_per_deg` is the whole ring's light per degree of radius when the impact is zero.
    """
    dx, dy = camera.x_deg - x_deg, camera.y_deg - y_deg
    chord = _mirror_chord(impact, np.arctan2(dy, dx) - brightest_rad)
    across = _gaussian(np.hypot(dx, dy) - radius_deg, _blurred(width_deg, camera))
    return yield_pe_per_deg * chord / (2 * np.pi) * across * camera.pixel_area_deg2


def ellipse_light(
    camera: Camera,
    *,
    x_deg: np.ndarray,
    y_deg: np.ndarray,
    length_deg: np.ndarray,
    width_deg: np.ndarray,
    angle_rad: np.ndarray,
    size_pe: np.ndarray,
    tail: float = 1.0,
) -> np.ndarray:
    """An elliptical Gaussian of `size_pe` in all, one end of which is `tail` times as long."""
    dx, dy = camera.x_deg - x_deg, camera.y_deg - y_deg
    along = dx * np.cos(angle_rad) + dy * np.sin(angle_rad)
    across = dy * np.cos(angle_rad) - dx * np.sin(angle_rad)
    lengthwise = _gaussian(np.where(along > 0, along / tail, along), _blurred(length_deg, camera))
    crosswise = _gaussian(across, _blurred(width_deg, camera))
    return size_pe * 2 / (1 + tail) * lengthwise * crosswise * camera.pixel_area_deg2


def _mirror_chord(impact: np.ndarray, angle_rad: np.ndarray) -> np.ndarray:
    """The length of mirror, in mirror radii, that catches the light sent in each direction."""
    half_chord = np.sqrt((1 - (impact * np.sin(angle_rad)) ** 2).clip(0))
    to_middle = impact * np.cos(angle_rad)
    # The chord runs from to_middle − half_chord to to_middle + half_chord; only its part ahead counts.
    return (to_middle + half_chord).clip(0) - (to_middle - half_chord).clip(0)


def _blurred(sigma_deg: np.ndarray, camera: Camera) -> np.ndarray:
    """Add a hexagon's own spread, so that the density at its centre stands for its whole area."""
    return np.sqrt(sigma_deg**2 + 5 / 72 * camera.pitch_deg**2)


def _gaussian(offset: np.ndarray, sigma: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * (offset / sigma) ** 2) / (sigma * np.sqrt(2 * np.pi))
