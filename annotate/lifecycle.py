"""A project's way from draft to archive."""

from django.utils.translation import gettext as _

from annotate.ledger import open_ledger
from annotate.models import Project
from files.errors import ConflictError

Status = Project.Status
# Where a project can go from each status. It never becomes a draft again, as volunteers may have seen it.
NEXT_STATUSES: dict[str, tuple[Status, ...]] = {
    Status.DRAFT: (Status.LIVE,),
    Status.LIVE: (Status.PAUSED, Status.ARCHIVED),
    Status.PAUSED: (Status.LIVE, Status.ARCHIVED),
    Status.ARCHIVED: (Status.PAUSED, Status.LIVE),
    Status.DELETING: (),
}


def set_status(project: Project, status: str) -> None:
    """Launch, pause, resume or archive. Asking for the status that it has changes nothing."""
    with open_ledger(project):
        project.refresh_from_db(fields=["status"])
        if status == project.status:
            return
        if status not in NEXT_STATUSES[project.status]:
            raise ConflictError(
                _("The project is %(now)s, and cannot become %(wanted)s.") % {"now": project.status, "wanted": status}
            )
        if project.status == Status.DRAFT and not project.images.showable().exists():
            raise ConflictError(_("Volunteers would have nothing to label. Add images before you launch."))
        project.status = status
        project.save(update_fields=["status"])
