"""Writing checked ballots into a project, and taking them out again.

Only what is missing is written, so a job can start again. Every row carries its job, for `remove_import`, and
so that a job that starts again counts its own rows as it did the first time.
"""

from collections import Counter
from typing import Any

import numpy as np

from annotate.core import tallies
from annotate.importers.ballots import CHUNK, Ballots
from annotate.importers.image_rows import NO_PIXELS, image_ids, insert_images
from annotate.importers.vote_writer import VoteFigures, VoteWriter
from annotate.ledger import Ledger, open_ledger
from annotate.models import ImportedTally, Project, Verdict, slug_of
from files.output import batched
from jobs.database import paced
from jobs.models import Job
from jobs.rows import insert_rows, select_rows, stream_rows
from jobs.running import Claim
from people.models import Volunteer
from people.volunteers import known_volunteers, named_volunteers

RESULT_KEYS = ("counted", "repeats", "uncounted", "dropped", "skipped", "new_images")
READ_AT_ONCE = 5000


class _Figures(Counter[str]):
    def __init__(self, ballots: Ballots) -> None:
        super().__init__(dict.fromkeys(RESULT_KEYS, 0))
        self.update(+ballots.left_out, new_images=len(ballots.new_images))
        self.classes = ballots.classes
        self.by_column: Counter[int] = Counter()  # The counted votes, by their column in a tally.

    def add(self, votes: VoteFigures) -> None:
        self.update(counted=votes.by_column.total(), uncounted=votes.uncounted, repeats=votes.repeats)
        self.by_column.update(votes.by_column)

    def as_result(self) -> dict[str, Any]:
        by_class = {name: self.by_column[tallies.column_of(label)] for label, name in enumerate(self.classes)}
        return {**self, "by_class": by_class, "abstentions": self.by_column[tallies.column_of(None)]}


def store_ballots(claim: Claim, project: Project, ballots: Ballots) -> dict[str, Any]:
    """Store what is missing. Make the claim's job with `rollback=remove_import`."""
    result, kind = _Figures(ballots), Volunteer.Kind.IMPORTED
    new_ids = _add_images(claim, project, list(ballots.new_images), ballots.new_metadata)
    if new_ids:
        images, ids = np.asarray(ballots.images), np.array(new_ids)
        for part in (images[start : start + CHUNK] for start in range(0, len(images), CHUNK)):
            part[part < 0] = ids[-1 - part[part < 0]]

    volunteer_ids = _volunteer_ids(project, ballots, kind)
    order = ballots.first_votes(volunteer_ids)
    result["repeats"] += len(ballots.images) - len(order)
    _add_volunteers(claim, project, ballots, kind, volunteer_ids, order)
    writer = VoteWriter(project, claim.job, ballots, order, volunteer_ids)
    writer.compare(claim)
    writer.write(claim, project)
    result.add(writer.figures)

    counts = ((new_ids[-1 - image] if image < 0 else image, tally) for image, tally in ballots.tallies.items())
    for rows in paced(claim.track(counts, "Storing tallies", len(ballots.tallies), every=1000)):
        with claim.writing(), open_ledger(project) as ledger:
            _write_tallies(ledger, claim.job, dict(rows), result)
    return result.as_result()


def store_votes(ledger: Ledger, job: Job, ballots: Ballots, *, kind: Volunteer.Kind) -> int:
    """Store votes that are known to be missing, under the caller's lock, and return how many of them count."""
    names = list(ballots.volunteer_numbers)
    known = named_volunteers(names, scope=_volunteer_scope(ledger.project, kind), kind=kind)
    ids = np.array([known[name] for name in names])
    writer = VoteWriter(ledger.project, job, ballots, ballots.first_votes(ids), ids)
    writer.write_at_once(ledger)
    return writer.figures.by_column.total()


def count_ballots(claim: Claim, project: Project | None, ballots: Ballots) -> dict[str, Any]:
    """Return the figures that `store_ballots` would, and write nothing."""
    result = _Figures(ballots)
    volunteer_ids = _volunteer_ids(project, ballots, Volunteer.Kind.IMPORTED)
    order = ballots.first_votes(volunteer_ids)
    result["repeats"] += len(ballots.images) - len(order)
    writer = VoteWriter(project, claim.job, ballots, order, volunteer_ids)
    writer.compare(claim)
    writer.count()
    result.add(writer.figures)
    for rows in batched(ballots.tallies.items(), READ_AT_ONCE):
        _missing_tallies(claim.job, dict(rows), result)
    return result.as_result()


def _add_images(claim: Claim, project: Project, names: list[str], metadata: dict[str, str]) -> list[int]:
    ids = []
    for batch in paced(claim.track(names, "Recording images", len(names), every=1000)):
        with claim.writing(), open_ledger(project) as ledger:
            known = image_ids(project, batch)
            rows = [(name, *NO_PIXELS, metadata.get(name, "{}")) for name in batch if name not in known]
            insert_images(ledger, rows, job=claim.job)
            known = image_ids(project, batch)
        ids += [known[name] for name in batch]
    return ids


def _volunteer_scope(project: Project | None, kind: Volunteer.Kind) -> str:
    return f"{project.scope}:{kind}" if project else ""


def _volunteer_ids(project: Project | None, ballots: Ballots, kind: Volunteer.Kind) -> np.ndarray:
    """Return an id for each volunteer's number. Those who are not stored yet get negative ones."""
    ids = -1 - np.arange(len(ballots.volunteer_numbers))
    for names in batched(ballots.volunteer_numbers, READ_AT_ONCE):
        for name, volunteer_id in known_volunteers(names, scope=_volunteer_scope(project, kind)).items():
            ids[ballots.volunteer_numbers[name]] = volunteer_id
    return ids


def _add_volunteers(
    claim: Claim, project: Project, ballots: Ballots, kind: Volunteer.Kind, ids: np.ndarray, order: np.ndarray
) -> None:
    """Store the new volunteers who have a vote in `order`, and put their ids into `ids`."""
    needed = np.zeros(len(ids), bool)
    needed[np.asarray(ballots.volunteers)[order]] = True
    needed &= ids < 0
    for names in paced(name for name, number in ballots.volunteer_numbers.items() if needed[number]):
        with claim.writing(), open_ledger(project):
            known = named_volunteers(names, scope=_volunteer_scope(project, kind), kind=kind)
        ids[[ballots.volunteer_numbers[name] for name in names]] = [known[name] for name in names]


def _missing_tallies(job: Job, wanted: dict[int, str], result: _Figures) -> dict[int, str]:
    """Count the tallies into `result`, and return those that are still to be written."""
    rows = sorted(select_rows(ImportedTally, ("id", "image_id", "tally", "job_id"), "image_id", wanted))
    own = {image for _, image, _, job_id in rows if job_id == job.pk}
    before = {image: tally for _, image, tally, job_id in rows if job_id != job.pk}
    changed = {image: tally for image, tally in wanted.items() if before.get(image, "") != tally}
    counted = sum(map(tallies.total, changed.values()))
    for tally, images in Counter(changed.values()).items():
        result.by_column.update({column: images * votes for column, votes in enumerate(tallies.decode(tally))})
    result.update(counted=counted, repeats=sum(map(tallies.total, wanted.values())) - counted)
    return {image: tally for image, tally in changed.items() if image not in own}


def _write_tallies(ledger: Ledger, job: Job, wanted: dict[int, str], result: _Figures) -> None:
    missing = _missing_tallies(job, wanted, result)
    rows = [(image, job.pk, tally) for image, tally in missing.items()]
    insert_rows(ImportedTally, ("image_id", "job_id", "tally"), rows)
    ledger.recount(missing)


def remove_import(claim: Claim, *, job_id: int) -> dict[str, Any]:
    """Take back the votes and tallies of a job that failed or was cancelled, and all that only it made."""
    project = Project.objects.filter(slug=slug_of(claim.job.scope)).first()
    removed = 0
    if project is not None:
        votes = stream_rows(project.votes.filter(job=job_id), "pk", "image")
        for rows in paced(claim.track(votes, "Taking back votes", every=1000)):
            with claim.writing(), open_ledger(project) as ledger:
                images = {image for _, image in rows}
                ledger.votes.delete([pk for pk, _ in rows])
                # One that was reached while the tally lagged fits the tally still, but rests on these votes' weights.
                Verdict.objects.filter(image__in=images).delete()
                ledger.recount(images)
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
        _remove_volunteers(claim, project, job_id)
        with claim.writing():
            record = project.vote_imports.filter(job=job_id)
            if record.filter(made_project=True).exists() and not project.images.exists():
                project.delete()
            else:
                record.delete()
    return {"removed": removed}


def _remove_volunteers(claim: Claim, project: Project, job_id: int) -> None:
    """Remove those who came with the job and have no votes, unless another import may be about to give them some."""
    job = Job.objects.get(pk=job_id)
    running = Job.objects.filter(scope=project.scope, rollback=job.rollback, state=Job.State.RUNNING)
    scopes = [_volunteer_scope(project, kind) for kind in Volunteer.Kind]
    idle = Volunteer.objects.filter(scope__in=scopes, created_at__gte=job.created_at, votes=None, participations=None)
    for rows in paced(stream_rows(idle, "pk")):
        with claim.writing(), open_ledger(project):
            if not running.exists():
                idle.filter(pk__in=[pk for (pk,) in rows]).delete()
