"""Two-level cleaning, which keeps a shower's or ring's pixels and drops the night sky's."""

import numpy as np

from .camera import Camera

CORE_SIGMAS = 5.0
BORDER_SIGMAS = 2.5


def clean(charges_pe: np.ndarray, camera: Camera, *, noise_pe: float) -> np.ndarray:
    """Return the charges, shape (events, pixels), with every rejected pixel at zero.

    Core pixels stay unless they stand alone. Border pixels stay if they touch a core pixel.
    """
    core = charges_pe > CORE_SIGMAS * noise_pe
    border = charges_pe > BORDER_SIGMAS * noise_pe
    kept = (core & _touches(border, camera)) | (border & _touches(core, camera))
    return np.where(kept, charges_pe, 0)


def _touches(marked: np.ndarray, camera: Camera) -> np.ndarray:
    padded = np.pad(marked, ((0, 0), (0, 1)))  # The missing neighbours at the edge are never marked.
    return np.asarray(padded[:, camera.neighbours].any(axis=2))
