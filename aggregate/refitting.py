"""Keeping the weights of adaptive projects current."""

from datetime import timedelta
from functools import partial
from typing import Any

from django.utils import timezone

from annotate.core.retirement import AdaptiveRule
from annotate.importers.unfinished import unfinished_imports
from annotate.judging import protection_of
from annotate.models import CrowdFit, Project, ProjectQueue
from annotate.retirement import store_fit
from jobs.models import Job
from jobs.periodic import queue_once
from jobs.running import Claim

# A fit reads all votes. Waiting for them to grow by this share keeps all fits together in proportion to the last.
GROWTH = 0.2
LONGEST_WAIT = timedelta(minutes=15)


def queue_refits() -> None:
    """Called by the workers every so often. It waits for imports, whose votes may yet be taken back."""
    adaptive = Project.objects.filter(retirement=Project.Retirement.ADAPTIVE, status=Project.Status.LIVE)
    failed = Job.objects.filter(handler=f"{__name__}.refit", state=Job.State.FAILED)
    resting = set(failed.filter(ended_at__gt=timezone.now() - LONGEST_WAIT).values_list("scope", flat=True))
    for project in adaptive:
        due = project.scope not in resting and needs_refit(project, after=LONGEST_WAIT)
        if due and not unfinished_imports(project).exists():
            queue_once(refit, {"project_id": project.pk}, title="Weigh the volunteers", scope=project.scope)


def needs_refit(project: Project, *, after: timedelta = timedelta.max) -> bool:
    """Say whether many votes have changed since the last fit, or any and that fit is older than `after`."""
    queue, fit = ProjectQueue.objects.get(project=project), CrowdFit.objects.filter(project=project).first()
    if fit is None:
        return queue.votes > 0
    if (protection := protection_of(project)) and list(protection.members) != fit.members:
        return True
    # Imported tallies change the total alone.
    changes = max(queue.last_change - fit.last_change, abs(queue.votes - fit.votes))
    return changes > (0 if timezone.now() - fit.fitted_at > after else GROWTH * fit.votes)


def refit(claim: Claim, *, project_id: int) -> dict[str, Any]:
    # SciPy is too slow to import for the workers' scan, and for web processes.
    from aggregate.core.weights import fit_weights
    from aggregate.vote_arrays import load_votes

    queue = ProjectQueue.objects.select_related("project").get(project=project_id)
    project = queue.project
    loaded = load_votes(project, claim.report)
    rule = AdaptiveRule(project.votes_needed, protection_of(project))
    weights = fit_weights(rule, loaded.votes, partial(claim.report, "Weighing volunteers"))
    volunteer_ids = loaded.volunteer_ids[weights.volunteer].tolist()
    store_fit(claim, queue, weights.rule, zip(volunteer_ids, weights.label.tolist(), weights.shifts, strict=True))
    return {"votes": queue.votes, "volunteers": len(set(volunteer_ids))}
