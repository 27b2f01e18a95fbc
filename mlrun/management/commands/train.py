from collections.abc import Iterator
from typing import Any

from django.core.management.base import CommandParser

from aggregate.label_sets import find_label_set
from annotate.projects import find_project
from jobs import command
from mlrun.core.boundaries import spell_probability
from mlrun.management.base import TrainingCommand
from mlrun.management.options import add_run_arguments, run_settings
from mlrun.management.wording import describe_left_out, describe_run, describe_score
from mlrun.plan import PARTS
from mlrun.services import start_training


class Command(TrainingCommand):
    help = "Train a classifier on a label set, and score it on images that it has not seen."

    def arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("slug")
        add("--labels", required=True, metavar="NAME", help="the label set to learn from")
        add("--select", metavar="NAME", help="a label set on which to choose the pure boundary")
        add("--test", metavar="NAME", help="a label set for the final score")
        add_run_arguments(parser)

    def perform(self, **options: Any) -> command.Result:
        project = find_project(options["slug"])
        run = start_training(
            find_label_set(project, options["labels"]),
            select=find_label_set(project, options["select"]) if options["select"] else None,
            test=find_label_set(project, options["test"]) if options["test"] else None,
            **run_settings(options),
        )
        return self.finish_training(run)

    def describe(self, result: command.Result) -> str:
        return "\n".join(_lines(result))


def _lines(result: command.Result) -> Iterator[str]:
    yield describe_run(result)
    split = result["split"]
    sizes = ", ".join(f"{sum(split[part].values()):,} {part.replace('_', '-')}" for part in PARTS)
    yield f"Images: {sizes}" + (f", split by {split['group_by']}." if split["group_by"] else ".")
    yield from describe_left_out(result["left_out"])
    yield from describe_score("Held-out part", result)
    if "select" in result:
        yield from describe_score(f"Select set {result['select']['label_set']} (used for choosing)", result["select"])
    if result["pure_boundary"] is not None:
        yield f"  Pure boundary: p_{result['positive']} above {spell_probability(result['pure_boundary'])}."
    if test := result.get("test"):
        yield from describe_score(f"Test set {test['label_set']}", test)
        if "pure_recall" in test:
            yield (
                "  At the pure boundary: recall {pure_recall:.1%}, false positives {false_positives:,} "
                "(a rate below {false_positive_rate_bound:.2%}, at 95% confidence)."
            ).format(**test)
        if "max_pure_recall" in test:
            yield f"  Recall at a pure boundary picked on the test set itself: {test['max_pure_recall']:.1%}."
        elif len(result["classes"]) == 2 and not result["positive"]:
            yield "  For the recall at no false positive, name the positive class with --positive."
    yield f"Next: crowdcut predict {result['run']} -o predictions.csv"
