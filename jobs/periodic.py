"""Finding new work every so often.

CROWDCUT_PERIODIC maps the dotted path of a function to the seconds between its calls. The function takes no
arguments, looks for work with a few cheap queries, and hands what it finds to `queue_once`. It runs in a worker's
scan, so it must be quick, and its module must import nothing heavy.
"""

import logging
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone
from django.utils.module_loading import import_string

from jobs.database import write_transaction
from jobs.models import Job, Queue, Routine
from jobs.services import Handler, create_job, dotted_path

logger = logging.getLogger(__name__)


def call_due() -> None:
    """Call each function whose time has come. Of several workers who try at once, one does."""
    last_calls = dict(Routine.objects.values_list("path", "called_at"))
    for path, every_s in settings.CROWDCUT_PERIODIC.items():
        last, now = last_calls.get(path), timezone.now()
        if last is not None and abs(now - last) < timedelta(seconds=every_s):  # Clocks can be set back.
            continue
        with write_transaction():
            Routine.objects.get_or_create(path=path)
            won = Routine.objects.filter(path=path, called_at=last).update(called_at=now)
        if won:
            try:
                import_string(path)()
            except Exception:  # The others must still have their turn.
                logger.exception("%s failed", path)


def queue_once(
    handler: Handler | str, arguments: dict[str, Any], *, title: str, scope: str, queue: Queue = Queue.SHORT
) -> Job:
    """Return the active job of this handler and scope, or else queue one in place of those that have ended."""
    path = handler if isinstance(handler, str) else dotted_path(handler)
    runs = Job.objects.filter(handler=path, scope=scope)
    active = runs.filter(state__in=Job.ACTIVE)
    if job := active.first():  # The usual case takes no lock.
        return job
    with write_transaction():
        Routine.objects.select_for_update().get_or_create(path=path)
        if job := active.first():
            return job
        runs.delete()
        return create_job(path, arguments, title=title, scope=scope, background=True, queue=queue)
