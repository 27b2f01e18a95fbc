"""The labels with which images retired under the adaptive rule, as a label set."""

from django.db.models import F

from aggregate.label_sets import LabelRow, check_name, save_label_set
from aggregate.models import LabelSet
from annotate.classes import named_categories
from annotate.importers.unfinished import require_finished_imports
from annotate.models import Project
from annotate.retirement import protected_cutoff
from files.errors import InputError
from jobs.rows import stream_rows


def freeze_verdicts(project: Project, name: str) -> LabelSet:
    if not project.is_adaptive:
        raise InputError("Only the adaptive rule labels images as they retire. Use cut-offs or a consensus method.")
    check_name(project, name)
    require_finished_imports(project)
    images = project.images.unarchived()
    retired = images.filter(retired=True)
    decided = retired.filter(verdict__tally=F("tally"), verdict__label__isnull=False)
    origin = {
        "method": "adaptive",
        "ceiling": project.votes_needed,
        "protected": protected_cutoff(project),
        "description": "Retired images, with the label that the adaptive rule gave each as it retired.",
    }
    return save_label_set(
        project,
        name,
        named_categories(project)[: len(project.classes)],
        (LabelRow(*row) for row in stream_rows(decided, "pk", "verdict__label", "verdict__confidence")),
        source=LabelSet.Source.CROWD,
        origin=origin,
        considered=retired.count(),
        voted=images.filter(counted__gt=0).count(),
    )
