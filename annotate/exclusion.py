"""Setting a volunteer's votes aside, and counting them again."""

from annotate.desk import participation_of
from annotate.ledger import open_ledger
from annotate.models import Project, Vote
from jobs.database import paced
from jobs.rows import select_rows
from people.models import Volunteer


def set_excluded(project: Project, volunteer: Volunteer, excluded: bool) -> int:
    """Recount the volunteer's images without their votes, or with them again. Returns how many votes changed.

    It works in short transactions, and repeating it finishes one that was interrupted.
    """
    with open_ledger(project):
        participation = participation_of(project, volunteer)
        participation.excluded = excluded
        participation.save(update_fields=["excluded"])
    before = [Vote.Status.COUNTED, Vote.Status.LATE] if excluded else [Vote.Status.EXCLUDED]
    own = volunteer.votes.filter(status__in=before).values_list("pk", "project")
    changed = 0
    for batch in paced([vote_id for vote_id, project_id in own if project_id == project.pk]):
        with open_ledger(project) as ledger:
            rows = [
                row
                for row in select_rows(Vote, ("id", "image_id", "job_id", "status"), "id", batch)
                if row[3] in before
            ]
            imported, live = [row[0] for row in rows if row[2]], [row[0] for row in rows if not row[2]]
            # Imported votes count even beyond the project's number. Live ones count where there is still room.
            ledger.votes.set_status(imported, Vote.Status.EXCLUDED if excluded else Vote.Status.COUNTED)
            ledger.votes.set_status(live, Vote.Status.EXCLUDED if excluded else Vote.Status.LATE)
            ledger.recount({row[1] for row in rows})
        changed += len(rows)
    return changed
