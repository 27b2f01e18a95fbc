"""One way in to the methods that make a label set, for the command, the API and the pages."""

from typing import Any

from aggregate.cutoffs import agreement_rule, cutoff_rule, freeze
from aggregate.label_sets import find_label_set
from aggregate.models import LabelSet
from aggregate.sampling import draw_sample
from annotate.models import Project
from files.errors import InputError

METHODS = ("cutoffs", "agree", "sample")
# Each option, and the methods that it goes with.
OPTIONS = {
    "positive": ["cutoffs"],
    "min_votes": ["cutoffs", "agree"],
    "per_class": ["sample"],
    "exclude": ["sample"],
    "seed": ["sample"],
}


def make_label_set(project: Project, name: str, **settings: Any) -> LabelSet:
    """`settings` are one of METHODS and its OPTIONS, named as in `make_labels`. None stands for not given."""
    given = {key: value for key, value in settings.items() if value is not None}
    methods = [method for method in METHODS if method in given]
    if len(methods) != 1:
        raise InputError(f"Give exactly one of {', '.join(METHODS)}.")
    method, choice = methods[0], given.pop(methods[0])
    for option in given:
        if method not in OPTIONS[option]:
            raise InputError(f"{_flag(option)} goes with {' or '.join(map(_flag, OPTIONS[option]))}.")
    if method == "cutoffs":
        return freeze(cutoff_rule(project, *choice, **given), name)
    if method == "agree":
        return freeze(agreement_rule(project, choice, **given), name)
    if "per_class" not in given:
        raise InputError("Say how many images to draw, with --per-class N.")
    given["exclude"] = [find_label_set(project, other) for other in given.get("exclude", [])]
    return draw_sample(find_label_set(project, choice), name, **given)


def _flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"
