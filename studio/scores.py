"""A model's score, in the words and rows of templates/studio/run_score.html."""

from collections.abc import Sequence
from typing import Any

from annotate.pictures import data_urls
from mlrun.core.metrics import wilson_interval

SHADES = 4
SHARES = ("accuracy", "balanced", "baseline", "kept_share", "max_pure_recall", "pure_recall")


def percent(share: float, decimals: int = 1) -> str:
    return f"{100 * share:.{decimals}f}\N{NO-BREAK SPACE}%"


def shown_score(classes: list[str], score: dict[str, Any], mistakes: Sequence[dict[str, Any]] = ()) -> dict[str, Any]:
    pictures = data_urls(mistake["image_id"] for mistake in mistakes)
    return {
        **_in_percent(score),
        **{key: _in_percent(score[key]) for key in ("weighted", "random_share") if score.get(key)},
        "classes": classes,
        "bound": percent(score.get("false_positive_rate_bound", 1), 2),
        "wrong": score["images"] - score["correct"],
        "rows": [_confusion_row(classes, position, row) for position, row in enumerate(score["confusion"])],
        "mistakes": [
            {**mistake, "url": pictures.get(mistake["image_id"]), "probability": percent(mistake["probability"], 0)}
            for mistake in mistakes
        ],
    }


def _in_percent(score: dict[str, Any]) -> dict[str, Any]:
    return {
        **score,
        **{key: percent(score[key]) for key in SHARES if score.get(key) is not None},
        "interval": [percent(end) for end in score["interval"]],
        "recalls": ", ".join(f"{name} {percent(of)}" for name, of in score["recall"].items() if of is not None),
    }


def _confusion_row(classes: list[str], position: int, counts: list[int]) -> dict[str, Any]:
    hits, images = counts[position], sum(counts)
    return {
        "name": classes[position],
        "images": images,
        "recall": percent(hits / images) if images else None,
        "interval": [percent(end) for end in wilson_interval(hits, images)] if images else None,
        "cells": [
            {"count": count, "right": column == position, "shade": count and 1 + (SHADES - 1) * count // images}
            for column, count in enumerate(counts)
        ],
    }
