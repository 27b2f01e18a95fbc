"""Pictures of camera events as Muon Hunters 2 showed them: hexagons in jet colours, on white."""

from functools import cache

import numpy as np

from .camera import Camera

# A VERITAS pixel is then exactly four picture pixels wide.
DEFAULT_SIZE_PX = 96
# Hexagons this small look like bricks unless their slanting edges are smoothed.
SAMPLES_PER_SIDE = 3


def draw(charges: np.ndarray, camera: Camera, *, size_px: int = DEFAULT_SIZE_PX) -> np.ndarray:
    """Turn charges (events, pixels) into RGB bytes (events, size_px, size_px, 3), with y upwards.

    Colours run linearly from each event's own least charge to its greatest.
    """
    above_least = charges - charges.min(axis=1, keepdims=True)
    span = above_least.max(axis=1, keepdims=True)
    colours = jet(above_least / np.where(span > 0, span, 1))
    # Pixels first, so that each look-up below copies one long row for all events.
    palette = np.pad(colours.transpose(1, 0, 2), ((0, 1), (0, 0), (0, 0)), constant_values=255)
    samples = _hexagon_map(camera, size_px)
    total = np.full((size_px, size_px, len(charges), 3), len(samples) // 2, np.uint16)
    for hexagons in samples:
        total += palette[hexagons]
    total //= len(samples)
    return np.ascontiguousarray(total.transpose(2, 0, 1, 3), dtype=np.uint8)


def jet(levels: np.ndarray) -> np.ndarray:
    """RGB bytes for levels from 0 to 1: dark blue, cyan, yellow, dark red."""
    channels = 1.5 - np.abs(4 * levels[..., None] - np.array([3, 2, 1]))
    return np.rint(255 * channels.clip(0, 1)).astype(np.uint8)


@cache
def _hexagon_map(camera: Camera, size_px: int) -> np.ndarray:
    """Shape (samples, size_px, size_px): the hexagon under each sample point, or `len(camera)` for none."""
    pitch = camera.pitch_deg
    to_corner = pitch / 3**0.5
    # One scale for both axes, so that a ring stays round.
    reach = max(np.abs(camera.x_deg).max() + pitch / 2, np.abs(camera.y_deg).max() + to_corner)
    side = size_px * SAMPLES_PER_SIDE
    axis = reach * (2 * (np.arange(side) + 0.5) / side - 1)
    hexagons = np.full((side, side), len(camera))
    for pixel, (x, y) in enumerate(zip(camera.x_deg, camera.y_deg, strict=True)):
        dx, dy = np.abs(axis - x), np.abs(-axis - y)
        rows, columns = np.flatnonzero(dy <= to_corner), np.flatnonzero(dx <= pitch / 2)
        row, column = np.nonzero(dy[rows, None] + dx[columns] / 3**0.5 <= to_corner)
        hexagons[rows[row], columns[column]] = pixel
    by_sample = hexagons.reshape(size_px, SAMPLES_PER_SIDE, size_px, SAMPLES_PER_SIDE).transpose(1, 3, 0, 2)
    return by_sample.reshape(-1, size_px, size_px)
