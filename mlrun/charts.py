"""Learning curves as SVG coordinates. Numbers leave here as text, so that no locale can put a comma in them."""

import math
from collections.abc import Callable
from typing import Any

# The plotting area, in a view box of 400 × 220.
LEFT, RIGHT, TOP, BOTTOM = 52, 388, 12, 180
TICKS = 4


def learning_curves(curves: list[dict[str, float]], chosen_epoch: int | None) -> dict[str, Any]:
    """Lay out the charts `accuracy` and `loss`, each with a line for training and one for validation."""
    if not curves:
        return {}
    return {
        "accuracy": _chart(curves, "accuracy", chosen_epoch, lambda value: f"{100 * value:.4g} %"),
        "loss": _chart(curves, "loss", chosen_epoch, lambda value: f"{value:.4g}"),
    }


def _chart(
    curves: list[dict[str, float]], figure: str, chosen_epoch: int | None, spell: Callable[[float], str]
) -> dict[str, Any]:
    lines = {"training": figure, "validation": f"validation_{figure}"}
    values = [epoch[key] for epoch in curves for key in lines.values()]
    low, high = (min(*values, 0.99), 1.0) if figure == "accuracy" else (0.0, max(*values, 0.01))
    step = _round_step(high - low)
    first, last = math.floor(low / step), math.ceil(round(high / step, 6))
    epochs = max(len(curves), 2)
    epoch_step = max(1, round(_round_step(epochs)))

    def x(epoch: float) -> str:
        return f"{LEFT + (RIGHT - LEFT) * (epoch - 1) / (epochs - 1):.1f}"

    def y(value: float) -> str:
        return f"{BOTTOM - (BOTTOM - TOP) * (value / step - first) / (last - first):.1f}"

    return {
        "x_ticks": [(x(epoch), str(epoch)) for epoch in sorted({1, *range(epoch_step, epochs + 1, epoch_step)})],
        "y_ticks": [(y(tick * step), spell(tick * step)) for tick in range(first, last + 1)],
        "lines": {name: [(x(epoch["number"]), y(epoch[key])) for epoch in curves] for name, key in lines.items()},
        "chosen": chosen_epoch and x(chosen_epoch),
    }


def _round_step(span: float) -> float:
    """The least of 1, 2 or 5 times a power of ten that covers the span in `TICKS` steps."""
    power = 10 ** math.floor(math.log10(span / TICKS))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power * TICKS >= span * (1 - 1e-9))
