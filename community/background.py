"""Jobs that pages queue when they find their stored figures out of date."""

from jobs.database import write_transaction
from jobs.models import Job
from jobs.services import Handler, create_job, dotted_path

SCOPE = "community"


def queue_refresh(handler: Handler, *, title: str) -> None:
    """Queue the job unless it is under way. Only its latest run is kept in the table."""
    runs = Job.objects.filter(scope=SCOPE, handler=dotted_path(handler))
    active = runs.filter(state__in=Job.ACTIVE)
    if active.exists():  # The usual case takes no lock.
        return
    with write_transaction():
        if not active.exists():
            runs.delete()
            create_job(handler, {}, title=title, scope=SCOPE, background=True)
