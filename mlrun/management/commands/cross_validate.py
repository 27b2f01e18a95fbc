from collections.abc import Iterator
from typing import Any

from django.core.management.base import CommandParser

from aggregate.label_sets import find_label_set
from annotate.projects import find_project
from jobs import command
from mlrun.management.base import TrainingCommand
from mlrun.management.options import add_run_arguments, run_settings
from mlrun.management.wording import describe_run, describe_score, with_deviation
from mlrun.services import start_cross_validation


class Command(TrainingCommand):
    help = "Score a recipe by repeated k-fold cross-validation on a label set."

    def arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("slug")
        add("--labels", required=True, metavar="NAME", help="the label set to learn from and score on")
        add("--folds", type=int, metavar="K", help="default: 5")
        add("--repeats", type=int, metavar="N", help="rounds, each with other folds (default: 5)")
        add("--unstratified", action="store_true", help="deal the folds without regard to class")
        add("--peek", action="store_true", help="also give what choosing the epoch on the test fold would score")
        add_run_arguments(parser)

    def perform(self, **options: Any) -> command.Result:
        run = start_cross_validation(
            find_label_set(find_project(options["slug"]), options["labels"]),
            stratified=not options["unstratified"],
            **{key: options[key] for key in ("folds", "repeats", "peek")},
            **run_settings(options),
        )
        return self.finish_training(run)

    def describe(self, result: command.Result) -> str:
        return "\n".join(_lines(result))


def _lines(result: command.Result) -> Iterator[str]:
    split = result["split"]
    yield describe_run(result)
    dealt = "stratified" if split["stratified"] else "unstratified"
    grouped = f", split by {split['group_by']}" if split["group_by"] else ""
    yield from describe_score(f"{split['repeats']} × {split['folds']} {dealt} folds{grouped}", result)
    classes = (
        f"{name} {with_deviation(result['recall'][name], result['recall_std'][name])}" for name in result["classes"]
    )
    overall = with_deviation(result["accuracy"], result["accuracy_std"])
    yield f"  Mean ± deviation of the folds, in %: overall {overall}, {', '.join(classes)}."
    if result["peeked_accuracy"] is not None:
        yield f"  Choosing the epoch on the test fold would flatter it to {result['peeked_accuracy']:.2%}."
    yield (
        f"A model trains in {result['training_seconds']:.1f} s, "
        f"and predicts {result['predictions_per_second']:,.0f} images a second."
    )
