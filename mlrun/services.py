"""Starting and finding runs. Pages, the API and the commands all come through here."""

from collections.abc import Mapping
from typing import Any

from aggregate.models import LabelSet
from annotate.models import Project
from files.errors import ConflictError, InputError
from jobs.database import write_transaction
from jobs.models import Job, Queue
from jobs.services import Handler, create_job
from mlrun.models import Run
from mlrun.plan import PARTS, Item, choose_classes, make_fold, make_plan, read_pool
from mlrun.predicting import predict_project, require_model
from mlrun.recipes import DEFAULT_RECIPE, load_recipe, resolve_options
from mlrun.sweep.models import Sweep
from mlrun.training import image_size_for, settings_of, train
from mlrun.validating import cross_validate

# For each whole-number setting: what messages call it, and its least and greatest value.
LIMITS = {
    "per_class": ("The number of images per class", len(PARTS), 10**9),
    "image_size": ("The image size", 8, 512),
    "epochs": ("The number of epochs", 1, 1000),
    "seed": ("The seed", 0, 2**32 - 1),
}
FOLD_LIMITS = {"folds": ("The number of folds", 2, 20), "repeats": ("The number of repeats", 1, 50)}
DEFAULT_FOLDS = DEFAULT_REPEATS = 5


def start_training(
    label_set: LabelSet,
    *,
    select: LabelSet | None = None,
    test: LabelSet | None = None,
    background: bool = True,
    dry_run: bool = False,
    unless_long: bool = False,
    **settings: Any,
) -> Run:
    """Check everything, then make the run and its job. Without `background` the caller must run `run.job`.

    `settings` are those of `new_run`. A dry run gives the run unsaved, with its forecast. So does
    `unless_long`, if there is a forecast.
    """
    run = new_run(label_set, **settings)
    run.select_set, run.test_set = select, test
    run.forecast = forecast_of(run, make_plan(run).training)
    if dry_run or (unless_long and run.forecast):
        return run
    return start_run(run, train, f"Train on {label_set.name}", background)


def start_cross_validation(
    label_set: LabelSet,
    *,
    folds: int | None = None,
    repeats: int | None = None,
    stratified: bool = True,
    peek: bool = False,
    background: bool = True,
    dry_run: bool = False,
    unless_long: bool = False,
    **settings: Any,
) -> Run:
    """Like `start_training`."""
    run = new_run(label_set, **settings)
    run.folds = DEFAULT_FOLDS if folds is None else folds
    run.repeats = DEFAULT_REPEATS if repeats is None else repeats
    run.stratified, run.peek = stratified, peek
    check_limits(run, FOLD_LIMITS)
    training = make_fold(run, read_pool(run)[0], 0)[0]
    if forecast := forecast_of(run, training):
        run.forecast = f"{forecast} This run trains {run.models_trained} such models."
    if dry_run or (unless_long and run.forecast):
        return run
    return start_run(run, cross_validate, f"Cross-validate on {label_set.name}", background)


def new_run(
    label_set: LabelSet,
    *,
    recipe: str | None = None,
    options: Mapping[str, str | None] | None = None,
    positive: str | None = None,
    per_class: int | None = None,
    group_by: str | None = None,
    image_size: int | None = None,
    epochs: int | None = None,
    seed: int | None = None,
) -> Run:
    """Give an unsaved run whose settings are checked."""
    categories, positive = choose_classes(label_set, positive)
    run = Run(
        project=label_set.project,
        label_set=label_set,
        recipe=recipe or DEFAULT_RECIPE,
        options=resolve_options(recipe or DEFAULT_RECIPE, options),
        classes=[category.name for category in categories],
        members=[category.members for category in categories],
        positive=positive,
        symmetric=label_set.project.symmetric,
        seed=seed or 0,
        per_class=per_class,
        group_by=group_by or "",
        image_size=image_size,
        epochs=epochs,
    )
    check_limits(run, LIMITS)
    load_recipe(run.recipe).check(settings_of(run), run.image_size)
    return run


def forecast_of(run: Run, training: list[Item]) -> str:
    recipe = load_recipe(run.recipe)
    return recipe.forecast(len(training), image_size_for(recipe, training, run.image_size), settings_of(run))


def start_run(run: Run, handler: Handler, title: str, background: bool) -> Run:
    with write_transaction():
        save_with_job(run, "run_id", handler, title, background)
    return run


def save_with_job(work: Run | Sweep, argument: str, handler: Handler, title: str, background: bool) -> None:
    """Call it in a transaction. Each row names the other, so the job gets its `argument`, the work's number, last."""
    scope = work.project.scope
    work.job = create_job(handler, {}, title=title, scope=scope, queue=Queue.TRAINING, background=background)
    work.save()
    work.job.arguments = {argument: work.pk}
    work.job.save(update_fields=["arguments"])


def check_limits(holder: object, limits: dict[str, tuple[str, int, int]]) -> None:
    for setting, (name, least, greatest) in limits.items():
        if (value := getattr(holder, setting)) is not None and not least <= value <= greatest:
            raise InputError(f"{name} must be from {least:,} to {greatest:,}, not {value}.")


def start_prediction(run: Run, *, background: bool = True) -> Job:
    """Make the job that predicts those of the project's images that the run has not predicted yet."""
    require_model(run)
    with write_transaction():
        job = create_job(
            predict_project,
            {"run_id": run.pk},
            title=f"Predict with run {run.pk}",
            scope=run.project.scope,
            queue=Queue.TRAINING,
            background=background,
        )
        # In the foreground, `job` may be the earlier one, taken over.
        earlier = Run.objects.select_for_update().get(pk=run.pk).prediction_job
        if earlier and earlier != job and earlier.is_active:
            raise ConflictError(f"Run {run.pk} is predicting already, as job {earlier.pk}. Wait for it to end.")
        run.prediction_job = job
        run.save(update_fields=["prediction_job"])
    return job


def find_run(number: int | str, project: Project | None = None) -> Run:
    runs = Run.objects.all() if project is None else project.runs.all()
    text = str(number)
    run = runs.filter(pk=int(text)).first() if text.isdecimal() and len(text) < 20 else None
    if run is None:
        latest = ", ".join(map(str, runs.order_by("-pk").values_list("pk", flat=True)[:10]))
        advice = f"The latest are: {latest}." if latest else "Make one with `crowdcut train`."
        raise InputError(f"There is no run {text[:40]}{f' in {project.slug}' if project else ''}. {advice}")
    return run
