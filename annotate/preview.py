"""Tasks for staff who try a project out. Nothing is stored or leased: a task's id says where its images start."""

from annotate.models import Project


def preview_tasks(project: Project, *, start: int = 0, skip: int = 0) -> list[tuple[int, list[int]]]:
    """Return two tasks as (id, image ids): from the task `start` on, without the first `skip`."""
    images, key = project.images.filter(available=True), "rank"
    if not images.exists():  # All are retired, and the project can still be shown.
        images, key = project.images.showable(), "id"
    size = project.task_size
    following = images.filter(**{f"{key}__gte": start}).order_by(key).values_list(key, "pk")
    rows = list(following[skip * size : (skip + 2) * size])
    return [(rows[at][0], [image for _, image in rows[at : at + size]]) for at in range(0, len(rows), size)]
