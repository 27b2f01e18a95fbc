"""Label sets by consensus: each image gets its likeliest class, with that class's probability as its confidence."""

from collections.abc import Iterator
from importlib import import_module
from itertools import count

import numpy as np

from aggregate.core.consensus.votes import decide
from aggregate.core.cutoffs import UNLABELLED
from aggregate.label_sets import LabelRow, check_name, save_label_set
from aggregate.models import LabelSet
from aggregate.vote_arrays import Report, load_votes
from annotate.classes import named_categories
from annotate.importers.unfinished import require_finished_imports
from annotate.models import Project
from files.errors import InputError

# Each is a module of `aggregate.core.consensus`, and is loaded only when it is used: SciPy is slow to import.
DESCRIPTIONS = {
    "auto": "the average of three models of the volunteers",
    "majority": "the majority of their votes",
    "dawid-skene": "Dawid and Skene's model of the volunteers",
}
ROWS_PER_REPORT = 10_000


def check_consensus(project: Project, name: str, method: str) -> None:
    """Refuse at once what can be known to fail, before any job is queued."""
    if method not in DESCRIPTIONS:
        raise InputError(f"{method!r} is not a consensus method. Use one of: {', '.join(DESCRIPTIONS)}.")
    check_name(project, name)
    require_finished_imports(project)
    if not project.images.filter(counted__gt=0).exists():
        raise InputError(f"No image of {project.slug} has a vote yet. Gather or import votes first.")


def freeze_consensus(project: Project, name: str, method: str, report: Report) -> LabelSet:
    check_consensus(project, name, method)
    loaded = load_votes(project, report)
    require_finished_imports(project)  # One may have begun meanwhile.
    votes, steps = loaded.votes, count()
    estimate = import_module(f"aggregate.core.consensus.{method.replace('-', '_')}").estimate
    labels, confidences = decide(votes, estimate(votes, lambda: report("Weighing votes", next(steps), None)))
    labelled = np.flatnonzero(labels != UNLABELLED)
    if not len(labelled):
        raise InputError("No image gets a label: each is a tie, is archived, or has only abstentions. Gather votes.")

    def rows() -> Iterator[LabelRow]:
        for start in range(0, len(labelled), ROWS_PER_REPORT):
            report("Storing labels", start, len(labelled))
            part = labelled[start : start + ROWS_PER_REPORT]
            yield from map(
                LabelRow, loaded.image_ids[part].tolist(), labels[part].tolist(), confidences[part].round(4).tolist()
            )

    with_gold = method != "majority" and (votes.gold is not None or votes.possible is not None)
    description = f"Images with a vote, labelled by {DESCRIPTIONS[method]}{', measured on gold' * with_gold}."
    return save_label_set(
        project,
        name,
        named_categories(project)[: votes.classes],
        rows(),
        source=LabelSet.Source.CROWD,
        origin={"method": method, "volunteers": votes.volunteers, "gold": with_gold, "description": description},
        considered=votes.images,
        voted=votes.images,
    )
