"""When a project's classes are reworded, its runs follow. A model's file keeps the names it was trained with."""

from typing import Any

from django.dispatch import receiver

from aggregate.signals import classes_reworded
from annotate.models import Project


@receiver(classes_reworded)
def reword_runs(project: Project, renames: dict[str, str], **kwargs: Any) -> None:
    def new(name: str) -> str:
        return renames.get(name, name)

    def with_new_keys(by_class: dict[str, Any]) -> dict[str, Any]:
        return {new(name): value for name, value in by_class.items()}

    for run in project.runs.all():
        run.classes, run.positive = [new(name) for name in run.classes], new(run.positive)
        if result := run.result:
            result.update(classes=run.classes, positive=run.positive or None)
            result["split"] = {
                part: with_new_keys(sizes) if isinstance(sizes, dict) else sizes
                for part, sizes in result["split"].items()
            }
            for score in filter(None, [result, result.get("select"), result.get("test"), *result.get("folds", [])]):
                for figures in filter(None, [score, score.get("weighted"), score.get("random_share")]):
                    figures |= {key: with_new_keys(figures[key]) for key in figures.keys() & {"recall", "recall_std"}}
        for mistakes in run.mistakes.values():
            for mistake in mistakes:
                mistake.update(label=new(mistake["label"]), predicted=new(mistake["predicted"]))
        run.save(update_fields=["classes", "positive", "result", "mistakes"])
