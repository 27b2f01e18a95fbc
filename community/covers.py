"""The few pictures that stand for a project on the home page and on its own."""

from heapq import nlargest

from annotate.models import Project

COVER_PICTURES = 8
# A large project may have no pixels at all, and a page must not search it through.
MOST_LOOKED_AT = 2000


def cover_of(project: Project) -> list[int]:
    """Return image ids, none of them gold."""
    # The end of the queue is a random sample that stays the same until the project is nearly done.
    cover = list(project.images.filter(available=True).order_by("-rank").values_list("pk", flat=True)[:COVER_PICTURES])
    if len(cover) == COVER_PICTURES:
        return cover
    # Only the project's own index gives this order, so no database looks at other projects' images.
    first = project.images.order_by("name").values_list("rank", "pk", "file", "withheld")[:MOST_LOOKED_AT]
    showable = [(rank, pk) for rank, pk, file, withheld in first if file and not withheld]
    return [pk for _, pk in nlargest(COVER_PICTURES, showable)]
