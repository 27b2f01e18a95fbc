"""One way in to the methods that make a label set, for the command, the API and the pages."""

from typing import Any

from aggregate.consensus import check_consensus, freeze_consensus
from aggregate.cutoffs import agreement_rule, cutoff_rule, freeze
from aggregate.label_sets import check_name, find_label_set, summary_of
from aggregate.models import LabelSet
from aggregate.sampling import draw_sample
from aggregate.vote_arrays import Report, is_small
from annotate.models import Project
from files.errors import InputError
from jobs.models import Job
from jobs.running import Claim
from jobs.services import create_job, dotted_path

METHODS = ("cutoffs", "agree", "method", "sample")
# Each option, and the methods that it goes with.
OPTIONS = {
    "positive": ["cutoffs"],
    "min_votes": ["cutoffs", "agree"],
    "per_class": ["sample"],
    "exclude": ["sample"],
    "seed": ["sample"],
}


def make_label_set(project: Project, name: str, report: Report = lambda *_: None, **settings: Any) -> LabelSet:
    """`settings` are one of METHODS and its OPTIONS, named as in `make_labels`. None stands for not given."""
    method, choice, given = _parse(settings)
    if method == "method":
        return freeze_consensus(project, name, choice, report)
    if method == "cutoffs":
        return freeze(cutoff_rule(project, *choice, **given), name)
    if method == "agree":
        return freeze(agreement_rule(project, choice, **given), name)
    if "per_class" not in given:
        raise InputError("Say how many images to draw, with --per-class N.")
    given["exclude"] = [find_label_set(project, other) for other in given.get("exclude", [])]
    return draw_sample(find_label_set(project, choice), name, **given)


def start_making(project: Project, name: str, *, background: bool, **settings: Any) -> Job:
    """Like `make_label_set`, as a job whose result is the set's summary."""
    method, choice, given = _parse(settings)
    if method == "method":
        check_consensus(project, name, choice)
    else:
        check_name(project, name)
    arguments = {"project_id": project.pk, "name": name, method: choice, **given}
    return create_job(
        making_job, arguments, title=f"Make the label set {name}", scope=project.scope, background=background
    )


def making_job(claim: Claim, *, project_id: int, name: str, **settings: Any) -> dict[str, Any]:
    return summary_of(make_label_set(Project.objects.get(pk=project_id), name, claim.report, **settings))


def make_or_queue(project: Project, name: str, **settings: Any) -> LabelSet | Job:
    """For web requests: leave a large project's consensus to the workers."""
    if settings.get("method") and not is_small(project):
        return start_making(project, name, background=True, **settings)
    return make_label_set(project, name, **settings)


def latest_making_job(project: Project) -> Job | None:
    return Job.objects.filter(scope=project.scope, handler=dotted_path(making_job)).order_by("pk").last()


def _parse(settings: dict[str, Any]) -> tuple[str, Any, dict[str, Any]]:
    """Return the method, its value, and the options that were given."""
    given = {key: value for key, value in settings.items() if value is not None}
    methods = [method for method in METHODS if method in given]
    if len(methods) != 1:
        raise InputError(f"Give exactly one of {', '.join(METHODS)}.")
    method, choice = methods[0], given.pop(methods[0])
    for option in given:
        if method not in OPTIONS[option]:
            raise InputError(f"{_flag(option)} goes with {' or '.join(map(_flag, OPTIONS[option]))}.")
    return method, choice, given


def _flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"
