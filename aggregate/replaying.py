"""What adaptive retirement would have saved on a project's past votes, and at what cost."""

from typing import Any

from aggregate.models import LabelSet
from annotate.importers.unfinished import require_finished_imports
from annotate.judging import protection_of
from annotate.models import Project
from annotate.projects import MAX_VOTES
from annotate.retirement import parse_protection
from files.errors import InputError
from jobs.models import Job
from jobs.services import create_job

# Named by its path, because it imports SciPy.
HANDLER = "aggregate.replay_job.replay"
# For a project that needs one vote, as those do that an import made.
USUAL_CEILING = 10


def default_ceiling(project: Project) -> int:
    return project.votes_needed if project.votes_needed > 1 else USUAL_CEILING


def start_replay(
    project: Project,
    *,
    truth: LabelSet | None = None,
    ceiling: int | None = None,
    cutoff: dict[str, int] | None = None,
    background: bool = True,
) -> Job:
    """Without `truth`, labels are compared with the majority of all votes. `cutoff` is the one to protect."""
    ceiling = default_ceiling(project) if ceiling is None else ceiling
    if not 1 <= ceiling <= MAX_VOTES:
        raise InputError(f"An image can need 1 to {MAX_VOTES} votes, not {ceiling}.")
    require_finished_imports(project)
    protection = protection_of(project) if cutoff is None else parse_protection(project, cutoff)
    arguments: dict[str, Any] = {
        "project_id": project.pk,
        "truth_id": truth and truth.pk,
        "ceiling": ceiling,
        "protected": protection and [list(protection.members), protection.percent],
    }
    return create_job(HANDLER, arguments, title="Replay retirement", scope=project.scope, background=background)


def last_replay(project: Project) -> Job | None:
    return Job.objects.filter(scope=project.scope, handler=HANDLER).order_by("pk").last()
