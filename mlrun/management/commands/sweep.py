from collections.abc import Iterator
from typing import Any

from django.core.management.base import CommandParser

from aggregate.label_sets import find_label_set
from annotate.projects import find_project
from jobs import command
from mlrun.management.base import TrainingCommand
from mlrun.management.options import add_model_arguments, model_settings
from mlrun.management.wording import describe_left_out, describe_score
from mlrun.sweep.models import Sweep
from mlrun.sweep.services import start_sweep


class Command(TrainingCommand):
    help = "Find the vote cut-offs (X, Y) that train the best model."

    def arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("slug")
        add("--select", required=True, metavar="NAME", help="the trusted label set on which the models compete")
        add("--test", metavar="NAME", help="another, for the winner's final score")
        add("--size", type=int, metavar="N", help="images per pair, half of each class (default: from the votes)")
        add("--by", choices=Sweep.By.values, help="choose by accuracy (default) or by recall at no false positive")
        add("--exhaustive", action="store_true", help="give every pair a full training")
        add("--min-votes", type=int, metavar="N", help="use all images with N votes, not only the retired ones")
        add_model_arguments(parser)

    def perform(self, **options: Any) -> command.Result:
        project = find_project(options["slug"])
        sweep = start_sweep(
            project,
            select=find_label_set(project, options["select"]),
            test=find_label_set(project, options["test"]) if options["test"] else None,
            **{key: options[key] for key in ("size", "by", "exhaustive", "min_votes")},
            **model_settings(options),
        )
        return self.finish_training(sweep)

    def describe(self, result: command.Result) -> str:
        return "\n".join(_lines(result))


def _lines(result: command.Result) -> Iterator[str]:
    select, figure = result["select"], "accuracy" if result["by"] == Sweep.By.ACCURACY else "pure_recall"
    yield "Sweep {sweep}: {recipe} for {positive}, {size:,} images per pair, seed {seed}.".format(**result)
    yield from describe_left_out(result["left_out"])
    yield (
        f"{(select['measure'] if figure == 'accuracy' else 'pure recall').capitalize()} in % on the "
        f"{select['images']:,} {'simulated ' if select['simulated'] else ''}images of {select['label_set']} "
        f"(used for choosing; always guessing scores {select['baseline']:.1%}):"
    )
    yield from _table(result, figure)
    yield "  ! best   = within noise of it   ( ) shortened training: last layer only   - too few images"
    if fractions := result["fractions"]:
        yield f"Vote fractions: {fractions[figure]:.1%}, positive from {fractions['vote_boundary']:.1%} of the votes."
    yield "Best cut-offs: {},{}.".format(*result["best"]) + " Label set {labels}, run {best_run}.".format(**result)
    if result["run"] != result["best_run"]:
        yield f"The vote fractions did better, and win: run {result['run']}."
    if test := result.get("test"):
        yield from describe_score(f"Run {result['run']} on the test set {test['label_set']}", test)
        if "pure_recall" in test:
            yield "  At the pure boundary: recall {pure_recall:.1%}, false positives {false_positives:,}.".format(
                **test
            )
    yield f"Next, at full size: crowdcut train_final {result['sweep']}"


def _table(result: command.Result, figure: str) -> Iterator[str]:
    pairs = result["pairs"]
    yield "  X \\ Y" + "".join(f"{y:>6}  " for y in sorted({pair["y"] for pair in pairs})).rstrip()
    for x in sorted({pair["x"] for pair in pairs}):
        cells = (_cell(pair, figure, result["best"]) for pair in pairs if pair["x"] == x)
        yield f"  {x:>5}{''.join(cells).rstrip()}"


def _cell(pair: dict[str, Any], figure: str, best: list[int]) -> str:
    if pair["too_few"]:
        return f"{'-':>6}  "
    number = f"{100 * pair[figure]:.1f}"
    mark = "!" if [pair["x"], pair["y"]] == best else "=" if pair["within_noise"][figure] else " "
    return f"{f'{number} ' if pair['training'] == 'full' else f'({number})':>7}{mark}"
