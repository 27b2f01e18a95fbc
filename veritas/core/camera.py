"""Where a Cherenkov camera's hexagonal pixels lie."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

VERITAS_PITCH_DEG = 0.15
# The camera is exactly the lattice points within this squared distance, in pitches, of its centre.
VERITAS_SQUARED_RADIUS = 133


@dataclass(frozen=True, eq=False)
class Camera:
    """Centres of point-up hexagonal pixels in channel order, and the distance between neighbours."""

    x_deg: np.ndarray
    y_deg: np.ndarray
    pitch_deg: float

    def __len__(self) -> int:
        return len(self.x_deg)

    @property
    def pixel_area_deg2(self) -> float:
        return self.pitch_deg**2 * 3**0.5 / 2

    @property
    def radius_deg(self) -> float:
        """The distance from the middle to the outermost pixel's centre."""
        return float(np.hypot(self.x_deg, self.y_deg).max())

    @cached_property
    def neighbours(self) -> np.ndarray:
        """Shape (pixels, 6): each pixel's neighbours. At the edge, `len(self)` fills the gaps."""
        distance = np.hypot(self.x_deg - self.x_deg[:, None], self.y_deg - self.y_deg[:, None])
        nearest = np.argsort(distance, axis=1)[:, 1:7]
        touches = np.take_along_axis(distance, nearest, axis=1) < 1.3 * self.pitch_deg
        return np.where(touches, nearest, len(self))


@cache
def veritas_camera() -> Camera:
    """The 499 pixels of a VERITAS telescope, numbered in a clockwise spiral from the centre."""
    q, r = np.mgrid[-13:14, -13:14].reshape(2, -1)
    inside = q * q + q * r + r * r <= VERITAS_SQUARED_RADIUS
    q, r = q[inside], r[inside]
    x, y = q + r / 2, r * 3**0.5 / 2
    steps_from_centre = np.abs([q, r, q + r]).max(axis=0)
    clockwise_angle = -np.arctan2(y, x) % (2 * np.pi)
    order = np.lexsort((clockwise_angle, steps_from_centre))
    return Camera(VERITAS_PITCH_DEG * x[order], VERITAS_PITCH_DEG * y[order], VERITAS_PITCH_DEG)
