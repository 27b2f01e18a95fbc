"""Writing checked ballots into a project, and taking them out again.

Only what is missing is written, so a job can start again. Every row carries its job, for `remove_import`.
"""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from functools import cache
from typing import Any

import numpy as np
from django.db.models import Q
from django.utils import timezone

from annotate.core import tallies
from annotate.importers.ballots import ABSTAIN, EPOCH, NO_TIME, Ballots
from annotate.importers.images import NO_PIXELS, image_ids, insert_images
from annotate.ledger import Ledger, open_ledger
from annotate.models import ImportedTally, Project, Vote, slug_of
from annotate.record import NewVote, stamp
from files.errors import ConflictError
from jobs.database import insert_rows, paced, select_rows, stream_rows
from jobs.models import Job
from jobs.running import Claim
from jobs.services import dotted_path, recover
from people.models import Volunteer
from people.volunteers import named_volunteers

COUNTED, UNCOUNTED, EXCLUDED = map(int, [Vote.Status.COUNTED, Vote.Status.UNCOUNTED, Vote.Status.EXCLUDED])
RESULT_KEYS = ("counted", "repeats", "uncounted", "dropped", "skipped", "new_images")


def store_ballots(
    claim: Claim, project: Project, ballots: Ballots, *, kind: Volunteer.Kind = Volunteer.Kind.IMPORTED
) -> dict[str, Any]:
    """Store what is missing. Make the claim's job with `rollback=remove_import`."""
    result = Counter(dict.fromkeys(RESULT_KEYS, 0))
    result.update(ballots.left_out, new_images=len(ballots.new_images))
    new_ids = _add_images(claim, project, list(ballots.new_images))

    volunteer_ids: list[int] = []
    for names in paced(ballots.volunteer_numbers):
        with claim.writing(), open_ledger(project):
            known = named_volunteers(names, scope=f"{project.scope}:{kind}", kind=kind)
        volunteer_ids += [known[name] for name in names]

    images = np.frombuffer(ballots.images, np.int64)
    if new_ids:
        images[images < 0] = np.array(new_ids)[-1 - images[images < 0]]
    votes = _in_order_of_image(ballots, images, np.array(volunteer_ids))
    for batch in paced(claim.track(votes, "Storing votes", len(images), every=5000)):
        with claim.writing(), open_ledger(project) as ledger:
            _write_votes(ledger, claim.job, batch, result)

    counts = ((new_ids[-1 - image] if image < 0 else image, tally) for image, tally in ballots.tallies.items())
    for rows in paced(claim.track(counts, "Storing tallies", len(ballots.tallies), every=1000)):
        with claim.writing(), open_ledger(project) as ledger:
            _write_tallies(ledger, claim.job, dict(rows), result)
    return dict(result)


def _add_images(claim: Claim, project: Project, names: list[str]) -> list[int]:
    ids = []
    for batch in paced(claim.track(names, "Recording images", len(names), every=1000)):
        with claim.writing(), open_ledger(project) as ledger:
            known = image_ids(project, batch)
            insert_images(ledger, [(name, *NO_PIXELS) for name in batch if name not in known], job=claim.job)
            known = image_ids(project, batch)
        ids += [known[name] for name in batch]
    return ids


def _in_order_of_image(ballots: Ballots, images: np.ndarray, volunteer_ids: np.ndarray) -> Iterator[tuple[int, ...]]:
    """Yield (image, volunteer, label, counts, time). A batch then touches few pages, and each image once."""
    order = np.argsort(images, kind="stable")
    volunteers, *others = map(np.asarray, (ballots.volunteers, ballots.labels, ballots.counts, ballots.times_us))
    for start in range(0, len(order), 50_000):
        part = order[start : start + 50_000]
        columns = [images[part], volunteer_ids[volunteers[part]], *(column[part] for column in others)]
        yield from zip(*(column.tolist() for column in columns), strict=True)


def _write_votes(ledger: Ledger, job: Job, votes: list[tuple[int, ...]], result: Counter[str]) -> None:
    entries = {entry.id: entry for entry in ledger.entries({vote[0] for vote in votes})}
    earlier = select_rows(Vote, ("image_id", "volunteer_id", "standing"), "image_id", entries)
    # A person has one vote that stands on an image; of those that do not count, one is kept as well.
    known = {(image, volunteer, bool(standing)) for image, volunteer, standing in earlier}
    excluded = set(ledger.project.participations.filter(excluded=True).values_list("volunteer", flat=True))
    now = timezone.now()

    @cache
    def created_at(time_us: int) -> Any:
        return stamp(now if time_us == NO_TIME else EPOCH + timedelta(microseconds=time_us))

    new: list[NewVote] = []
    for image, volunteer, answer, counts, time_us in votes:
        if (image, volunteer, counts) in known:
            continue
        known.add((image, volunteer, bool(counts)))
        label = None if answer == ABSTAIN else answer
        status = UNCOUNTED if not counts else EXCLUDED if volunteer in excluded else COUNTED
        if status == COUNTED:
            entry = entries[image]
            entry.tally, entry.offer_again = tallies.add_vote(entry.tally, label), True
        new.append((image, volunteer, label, status, created_at(time_us)))
    ledger.votes.add(new, job_id=job.pk)
    counted = sum(vote[3] == COUNTED for vote in new)
    result.update(counted=counted, uncounted=len(new) - counted, repeats=len(votes) - len(new))


def _write_tallies(ledger: Ledger, job: Job, wanted: dict[int, str], result: Counter[str]) -> None:
    rows = sorted(select_rows(ImportedTally, ("id", "image_id", "tally"), "image_id", wanted))
    current = {image: tally for _, image, tally in rows}
    changed = {image: tally for image, tally in wanted.items() if current.get(image, "") != tally}
    insert_rows(
        ImportedTally,
        ("image_id", "job_id", "tally"),
        [(image, job.pk, tally) for image, tally in changed.items()],
    )
    ledger.recount(changed)
    counted = sum(map(tallies.total, changed.values()))
    result.update(counted=counted, repeats=sum(map(tallies.total, wanted.values())) - counted)


def remove_import(claim: Claim, *, job_id: int) -> dict[str, Any]:
    """Take back the votes and tallies of a job that failed or was cancelled, and the images that only it knew."""
    project = Project.objects.filter(slug=slug_of(claim.job.scope)).first()
    removed = 0
    if project is not None:
        votes = stream_rows(project.votes.filter(job=job_id), "pk", "image")
        for rows in paced(claim.track(votes, "Taking back votes", every=1000)):
            with claim.writing(), open_ledger(project) as ledger:
                ledger.votes.delete([pk for pk, _ in rows])
                ledger.recount({image for _, image in rows})
            removed += len(rows)
        for rows in paced(stream_rows(ImportedTally.objects.filter(job=job_id), "pk", "image")):
            with claim.writing(), open_ledger(project) as ledger:
                ImportedTally.objects.filter(pk__in=[pk for pk, _ in rows]).delete()
                ledger.recount({image for _, image in rows})
        unused = project.images.filter(job=job_id, file="", votes=None, imported_tallies=None, labels=None)
        for rows in paced(stream_rows(unused, "pk")):
            with claim.writing(), open_ledger(project) as ledger:
                _, deleted = unused.filter(pk__in=[pk for (pk,) in rows]).delete()
                ledger.totals["images"] -= deleted.get("annotate.Image", 0)
    return {"removed": removed}


def require_finished_imports(project: Project) -> None:
    """Refuse to draw conclusions from votes of which only a part may be there."""
    recover()
    jobs = Job.objects.filter(scope=project.scope)
    rollback = dotted_path(remove_import)
    importing = Q(rollback=rollback, state__in=Job.ACTIVE)
    if job := jobs.filter(importing | (Q(handler=rollback) & ~Q(state=Job.State.DONE))).first():
        raise ConflictError(
            f"Job {job.pk} ({job.title}) is unfinished, so the votes are incomplete. "
            "Wait for it; if it was interrupted, start `crowdcut serve` or repeat the import to finish it."
        )
