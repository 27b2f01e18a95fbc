from collections.abc import Iterator
from typing import Any

LEFT_OUT = {
    "select_or_test": "in the select or test set",
    "copies": "copies",
    "same_group": "from the same groups as the select or test set",
    "over_per_class": "over the limit per class",
}


def describe_run(result: dict[str, Any]) -> str:
    classes = (" against " if result["positive"] else ", ").join(result["classes"])
    recipe = " ".join([result["recipe"], *(f"--{name} {value}" for name, value in result["options"].items())])
    return f"Run {result['run']}: {recipe} on {result['label_set']} ({classes}), seed {result['seed']}."


def describe_left_out(left_out: dict[str, int]) -> Iterator[str]:
    if reasons := [f"{left_out[key]:,} {reason}" for key, reason in LEFT_OUT.items() if left_out.get(key)]:
        yield f"Left out: {', '.join(reasons)}."


def with_deviation(mean: float | None, deviation: float | None) -> str:
    """In per cent, as papers give it."""
    if mean is None:
        return "no images"
    return f"{100 * mean:.2f}" + ("" if deviation is None else f" ± {100 * deviation:.2f}")


def describe_score(title: str, score: dict[str, Any]) -> Iterator[str]:
    simulated = " (simulated)" if score["simulated"] else ""
    yield f"{title}{simulated}: {score['measure']} {_figure(score, score['images'])}."
    yield f"  Recall: {_recalls(score)}."
    yield f"  Always guessing the commonest class scores {score['baseline']:.1%}."
    if score["kept_share"] is not None:
        yield f"  The label set kept {score['kept_share']:.1%} of the voted images."
    if grouping := score.get("grouping"):
        yield from _describe_grouping(grouping)
    if weighted := score.get("weighted"):
        yield (
            f"  Weighted to stand for the images that the set was drawn from: {_figure(weighted, score['images'])}. "
            f"Recall: {_recalls(weighted)}."
        )
    if chosen := score.get("model_chosen"):
        yield f"  Not a fair sample of the project: the model in the loop chose {chosen:,} of these images."
        if fair := score["random_share"]:
            yield f"  On the random share alone: {_figure(fair, fair['images'])}. Recall: {_recalls(fair)}."


def _describe_grouping(grouping: dict[str, Any]) -> Iterator[str]:
    yield "  Groups by {group_by}, all kept out of training: {groups:,}.".format(**grouping)
    if shared := grouping["also_in_select"]:
        yield f"  Groups that the select set has too: {shared:,}. What was chosen on it has seen them."
    if alone := grouping["without_group"]:
        yield f"  Images without a group: {alone:,}. Training may have seen others of their series."


def _figure(score: dict[str, Any], images: int) -> str:
    low, high = score["interval"]
    return f"{score['accuracy']:.1%} on {images:,} images (95% interval {low:.1%} to {high:.1%})"


def _recalls(score: dict[str, Any]) -> str:
    return ", ".join(f"{name} {recall:.1%}" for name, recall in score["recall"].items() if recall is not None)
