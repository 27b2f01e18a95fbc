"""Starting a sweep, and training a final model from one. Pages, the API and the commands all come through here."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from aggregate.census import ready_images
from aggregate.cutoffs import require_settled_votes
from aggregate.models import LabelSet
from annotate.classes import positive_and_rest
from annotate.models import Project
from files.errors import ConflictError, InputError
from jobs.database import write_transaction
from jobs.models import Job
from mlrun.core import draws, halving
from mlrun.models import Run
from mlrun.plan import FEWER_GROUPS, labels_of, make_plan, read_pool, read_reserved
from mlrun.recipes import load_recipe
from mlrun.services import check_limits, forecast_of, new_run, save_with_job, start_run
from mlrun.sweep.keeping import train_on_fractions
from mlrun.sweep.models import Sweep, SweepTallies, Trial
from mlrun.sweep.report import finished_report
from mlrun.sweep.steps import advance
from mlrun.sweep.tallies import as_drawn, label_set_at, make_pool, take_snapshot
from mlrun.sweep.trials import items_of, parts_of
from mlrun.training import image_size_for, train

SWEEP_LIMITS = {
    "size": ("The size of a training set", 2 * draws.LEAST_PER_CLASS, 1_000_000),
    "min_votes": ("The least number of votes", 1, 10**9),
}
SETTINGS = ("recipe", "options", "group_by", "image_size", "epochs", "seed")
FRACTIONS = "fractions"


def start_sweep(
    project: Project,
    *,
    select: LabelSet,
    test: LabelSet | None = None,
    size: int | None = None,
    by: str | None = None,
    exhaustive: bool = False,
    min_votes: int | None = None,
    positive: str | None = None,
    background: bool = True,
    **settings: Any,
) -> Sweep:
    """Check everything, freeze the tallies and draw each pair's images. Without `background`, run `sweep.job`.

    `settings` are those of `new_run`.
    """
    check_limits(SimpleNamespace(size=size, min_votes=min_votes), SWEEP_LIMITS)
    if by and by not in Sweep.By.values:
        raise InputError(f"A sweep chooses by {' or '.join(Sweep.By.values)}, not by {by!r}.")
    chosen, _ = positive_and_rest(project, positive)
    run = new_run(select, positive=chosen.name, **settings)
    run.select_set, run.test_set = select, test
    select_items, test_items = read_reserved(run)
    require_settled_votes(project)
    snapshot = take_snapshot(run, min_votes)
    pool, rows, left_out = make_pool(run, snapshot, select_items + test_items)
    per_class = _per_class(run, pool, size)
    sweep = Sweep(
        project=project,
        select_set=select,
        test_set=test,
        members=list(chosen.members),
        min_votes=min_votes,
        per_class=per_class,
        by=by or Sweep.By.ACCURACY.value,
        exhaustive=exhaustive,
        settings={name: getattr(run, name) for name in SETTINGS},
        left_out=left_out,
    )
    trials = _first_trials(sweep, pool, rows)
    training = items_of(parts_of(trials[0].drawn)[0])
    sweep.image_size = image_size_for(load_recipe(run.recipe), training, run.image_size)
    if forecast := forecast_of(run, training):
        sweep.forecast = f"{forecast} This sweep costs about {_cost(sweep, trials)} such trainings."
    voted = ready_images(project, 1).count()
    with write_transaction():
        save_with_job(sweep, "sweep_id", advance, f"Sweep the cut-offs for {chosen.name}", background)
        SweepTallies.objects.create(sweep=sweep, stored=snapshot.rows.tobytes(), voted=voted)
        Trial.objects.bulk_create(trials)
    return sweep


def _per_class(run: Run, pool: draws.Pool, size: int | None) -> int:
    most = max(min(pool.available(pair)) for pair in pool.pairs)
    apart = "outside the select and test sets" + (f" and their groups, split by {run.group_by}" if run.group_by else "")
    if most < draws.LEAST_PER_CLASS:
        advice = f"{FEWER_GROUPS} Or gather more votes." if run.group_by else "Gather more votes, or draw smaller sets."
        raise InputError(
            f"No pair of cut-offs gives {draws.LEAST_PER_CLASS} different images each of "
            f"{' and '.join(run.classes)} {apart}. {advice}"
        )
    if size and size // 2 > most:
        raise InputError(
            f"No pair of cut-offs gives {size // 2:,} different images each of {' and '.join(run.classes)} {apart}. "
            f"Use a size of up to {2 * most:,}, or give none."
        )
    return size // 2 if size else pool.usual_per_class()


def _first_trials(sweep: Sweep, pool: draws.Pool, rows: np.ndarray) -> list[Trial]:
    """Also fill in `sweep.pairs`. The trials come in the order in which they are to be run."""
    drawn = {pair: as_drawn(rows[chosen]).tobytes() for pair, chosen in pool.draw(sweep.per_class).items()}
    first_pairs: dict[bytes, draws.Pair] = {}
    for pair, images in drawn.items():
        first_pairs.setdefault(images, pair)
    numbers = {images: number for number, images in enumerate(first_pairs)}
    sweep.pairs = [
        {"x": x, "y": y, "available": pool.available((x, y)), "candidate": numbers.get(drawn.get((x, y), b""))}
        for x, y in pool.pairs
    ]

    def trial(pair: draws.Pair, length: int, **fields: Any) -> Trial:
        own = {"x": pair[0], "y": pair[1], "stored_drawn": drawn[pair], "candidate": numbers[drawn[pair]]}
        return Trial(project=sweep.project, sweep=sweep, length=length, **own | fields)

    length = Trial.Length.FULL if sweep.exhaustive else Trial.Length.LAST_LAYER
    trials = [trial(pair, length) for pair in first_pairs.values()]
    widest = _widest_pair(sweep)
    if load_recipe(sweep.settings["recipe"]).learns_shares:
        fractions = trial(widest, Trial.Length.FULL, fractions=True, guide=not sweep.exhaustive, candidate=len(numbers))
        return [fractions, *trials]
    if sweep.exhaustive:
        return trials
    return [trial(first_pairs[drawn[widest]], Trial.Length.FULL, guide=True), *trials]


def _widest_pair(sweep: Sweep) -> draws.Pair:
    """The pair that leaves the fewest images unlabelled. It draws the images for the guide and the fractions."""
    pair = max((pair for pair in sweep.pairs if pair["candidate"] is not None), key=lambda pair: sum(pair["available"]))
    return pair["x"], pair["y"]


def _cost(sweep: Sweep, trials: list[Trial]) -> int:
    short, full = halving.places(len(trials) - 1)
    return len(trials) if sweep.exhaustive else round(1 + short * halving.SHORT_SHARE + full)


def find_sweep(number: int | str) -> Sweep:
    text = str(number)
    sweep = Sweep.objects.filter(pk=int(text)).first() if text.isdecimal() else None
    if sweep is None:
        latest = ", ".join(map(str, Sweep.objects.order_by("-pk").values_list("pk", flat=True)[:10]))
        advice = f"The latest are: {latest}." if latest else "Make one with `crowdcut sweep`."
        raise InputError(f"There is no sweep {text}. {advice}")
    return sweep


def start_final_training(
    sweep: Sweep, choice: str | None = None, *, per_class: int | None = None, background: bool = True, **given: Any
) -> Run:
    """Train on the frozen tallies at `choice`: "X,Y", "fractions" or, by default, the winner.

    It takes all images of the smaller class and as many of the other. `given` replaces the sweep's settings, of
    which those that belong to a recipe are dropped when the recipe changes.
    """
    given = {name: value for name, value in given.items() if value not in (None, "", {})}
    changed = given.get("recipe", sweep.settings["recipe"]) != sweep.settings["recipe"]
    settings = {name: sweep.settings[name] for name in (("group_by", "seed") if changed else SETTINGS)} | given
    settings |= {"positive": sweep.positive, "per_class": per_class}
    run = new_run(sweep.select_set, **settings)  # Checked before a label set is made.
    choice = choice or winning_choice(sweep)
    if choice == FRACTIONS and not load_recipe(run.recipe).learns_shares:
        raise InputError(f"The recipe {run.recipe} cannot learn vote fractions. Choose another, or a pair of cut-offs.")
    label_set = label_set_at(sweep, *_pair_of(sweep, choice))
    run = new_run(label_set, **settings)
    run.select_set, run.test_set = sweep.select_set, sweep.test_set
    run.per_class = per_class or _smaller_class(run)
    run.forecast = forecast_of(run, make_plan(run).training)
    if choice == FRACTIONS:
        return start_run(run, train_on_fractions, f"Train on the vote fractions of {label_set.name}", background)
    return start_run(run, train, f"Train on {label_set.name}", background)


def _smaller_class(run: Run) -> int:
    """Count only the images that the select and test sets leave, or the classes would be uneven."""
    select, test = read_reserved(run)
    pool, _ = read_pool(run, reserved=select + test)
    return max(int(np.bincount(labels_of(pool)).min()), draws.LEAST_PER_CLASS)


def winning_choice(sweep: Sweep) -> str:
    if sweep.job.state != Job.State.DONE:
        raise ConflictError(f"Sweep {sweep.pk} has no winner: its job is {sweep.job.state}. Name a pair of cut-offs.")
    outcome = finished_report(sweep)
    return FRACTIONS if outcome["winner"] == FRACTIONS else "{},{}".format(*outcome["best"])


def _pair_of(sweep: Sweep, choice: str) -> draws.Pair:
    if choice == FRACTIONS:
        return _widest_pair(sweep)
    pair = {"{x},{y}".format(**each): each for each in sweep.pairs}.get(choice.replace(" ", ""))
    if pair is None:
        example = "{x},{y}".format(**sweep.pairs[0])
        raise InputError(f"Sweep {sweep.pk} has no pair {choice!r}. Give one such as {example}, or `{FRACTIONS}`.")
    if min(pair["available"]) < draws.LEAST_PER_CLASS:
        raise InputError(f"The cut-offs {choice} leave too few images of one class to train on. Choose looser ones.")
    return pair["x"], pair["y"]
