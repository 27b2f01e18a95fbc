"""Votes per day as bars, placed in percent so that the chart fits any width while its text keeps its size."""

from datetime import date
from typing import Any

BAR_SHARE = 0.8


def day_bars(days: list[tuple[date, int]]) -> list[dict[str, Any]]:
    """Numbers leave here as text, so that no locale can put a comma in them."""
    most = max((votes for _, votes in days), default=0)
    bars = []
    for position, (day, votes) in enumerate(days):
        step = 100 / len(days)
        height = max(100 * votes / most, 1) if votes else 0  # A quiet day still shows beside a record one.
        box = {"x": step * (position + (1 - BAR_SHARE) / 2), "y": 100 - height, "width": step * BAR_SHARE}
        sizes = {name: f"{size:.2f}%" for name, size in {**box, "height": height}.items()}
        bars.append({"day": day, "votes": votes, **sizes})
    return bars
