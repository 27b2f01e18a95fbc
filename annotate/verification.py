"""Checks that tallies and states agree with the votes and tasks, which are the record.

The weights that the adaptive rule used are replaced at each fit, so its verdicts are part of the record too. An
image may be retired early only by a verdict on exactly the votes that it has, under terms as strict as today's.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from django.db.models import Count, Q, Sum

from annotate.importers.unfinished import awaiting_import
from annotate.ledger import TOTALS, Ledger, open_ledger
from annotate.models import Image, Project
from annotate.record import read_votes
from jobs.database import paced
from jobs.rows import select_rows, stream_rows


def find_problems(project: Project, *, repair: bool = False) -> Iterator[str]:
    """Yield a sentence for each image that is wrong. The site may be live meanwhile."""
    for batch in paced(image_id for _, image_id in stream_rows(project.images.all(), "name", "pk")):
        with open_ledger(project) as ledger:
            problems = _check(ledger, batch)
            if repair and problems:
                leases = _leases(project)
                for entry in ledger.entries(problems):
                    entry.leases = leases[entry.id]
                ledger.recount(problems)
        yield from problems.values()
    with open_ledger(project) as ledger:
        still_open = Q(retired=False, withheld="") & ~Q(file="")
        figures = [Count("pk"), Count("pk", filter=Q(retired=True)), Count("pk", filter=still_open)]
        sums = [Sum("counted", default=0), Sum("counted", filter=still_open, default=0)]
        found = project.images.aggregate(
            **{f"all_{name}": figure for name, figure in zip(TOTALS, [*figures, *sums], strict=True)}
        )
        totals = Counter({name: found[f"all_{name}"] for name in TOTALS})
        wrong = totals != ledger.totals
        if repair:
            ledger.totals = totals
    if wrong:
        yield f"{project.slug}: its running totals differ from its images."


def _leases(project: Project) -> Counter[int]:
    held = project.tasks.filter(expires_at__isnull=False)
    return Counter(image_id for task in held for image_id in task.leased_ids)


def _check(ledger: Ledger, image_ids: list[int]) -> dict[int, str]:
    recorded, late = read_votes(image_ids)
    leases = _leases(ledger.project)
    stored = {row[0]: row[1:] for row in select_rows(Image, ("id", "name", "counted", "retired"), "id", image_ids)}
    judge, problems = ledger.judge, {}
    for entry in ledger.read(image_ids):
        name, counted, retired = stored[entry.id]
        right = replace(entry, tally=recorded[entry.id], leases=leases[entry.id])
        faults = {
            "its tally differs from its votes": (entry.tally, counted) != (right.tally, right.counted),
            "its leases differ from the tasks that are out": entry.leases != right.leases,
            "its state does not follow from its votes": retired == ledger.needs_votes(right),
            "it has no verdict on its votes": judge and right.tally and not judge.ruling(entry.id, right.tally),
            "it is wrongly in or out of the queue": entry.available != ledger.has_room(right),
            "it is open, but has late votes": entry.id in late and ledger.needs_votes(right),
        }
        if found := [fault for fault, present in faults.items() if present]:
            problems[entry.id] = f"{ledger.project.slug}, image {name}: {'; '.join(found)}."
    lagging = awaiting_import(ledger.project, problems) if problems else set()
    return {image_id: problem for image_id, problem in problems.items() if image_id not in lagging}
