"""Choosing a volunteer's next images, at a cost that grows neither with the project nor with their history.

Available images stand in the main lane in order of a random rank, and each volunteer has a cursor in it.
All walk it from the start, so started images fill up first. An image that wants votes again after volunteers
have passed it (a lease ran out, a vote was taken back) also joins the end of the side lane, which has its own
cursor and is served first. Only `annotate.ordering` changes a rank, and only one that nobody has reached.
"""

import random
from collections.abc import Collection

from django.db.models import Max

from annotate.ledger import Ledger
from annotate.models import Participation, Project, Vote
from files.output import batched
from jobs.statements import marks, query

RANK_SPAN = 2**32
# Each lane's column, and the condition of its partial index.
MAIN_LANE = ("rank", "available")
SIDE_LANE = ("turn", "turn IS NOT NULL")
# PostgreSQL takes the volunteer for an average one, and would read all their votes: as a join, if this were NOT EXISTS,
# or through their own index, but for an order that only the index by image gives.
NO_VOTE = (
    "(SELECT 1 FROM annotate_vote WHERE image_id = annotate_image.id AND volunteer_id = %s AND {} "
    "ORDER BY standing LIMIT 1) IS NULL"
)
NO_STANDING_VOTE = NO_VOTE.format("standing IS NOT NULL")
# Any row of a volunteer's keeps its image from them, unless they took it back.
NEW_TO_VOLUNTEER = NO_VOTE.format(f"status <> {Vote.Status.UNDONE.value}")


def frontier(project: Project) -> int:
    """The rank up to which volunteers have been handed images."""
    return project.participations.aggregate(rank=Max("rank_cursor"))["rank"] or 0


def new_ranks(project: Project, count: int, *, beyond: int = 0) -> list[int]:
    """Ranks that mix new images among those that nobody has reached. Call it with the ledger open."""
    furthest = max(frontier(project), beyond)
    return [furthest + 1 + int(RANK_SPAN * random.random()) for _ in range(count)]


def take_images(ledger: Ledger, participation: Participation, count: int, *, held: Collection[int]) -> list[int]:
    """Return up to `count` images that the volunteer may vote on, and move their cursors past them."""
    taken: list[int] = []
    if participation.turn_cursor < ledger.last_turn:
        taken, last = _walk(ledger, SIDE_LANE, participation, participation.turn_cursor + 1, count, held)
        participation.turn_cursor = last if len(taken) == count else ledger.last_turn
    if wanted := count - len(taken):
        # Ranks can be equal, so this cursor rests on the last one taken, not after it.
        more, last = _walk(ledger, MAIN_LANE, participation, participation.rank_cursor, wanted, [*held, *taken])
        if len(more) < wanted:
            lane = "SELECT rank FROM annotate_image WHERE project_id = %s AND available ORDER BY rank DESC LIMIT 1"
            last = max([last, *(rank for (rank,) in query(lane, [participation.project_id]))])
        participation.rank_cursor = last
        taken += more
    return taken


def not_voted_on(ledger: Ledger, participation: Participation, image_ids: Collection[int]) -> set[int]:
    """Those of a task's images on which no vote of the volunteer stands. The ledger loads them on the way."""
    condition, values = f"id IN ({marks(image_ids)}) AND {NO_STANDING_VOTE}", [*image_ids, participation.volunteer_id]
    return {entry.id for entry in ledger.entries_where(condition, values)} if image_ids else set()


def any_open_to(participation: Participation, image_ids: Collection[int]) -> bool:
    """Whether the volunteer could vote on one of the images, were it not for others' leases."""
    statement = f"SELECT 1 FROM annotate_image WHERE NOT retired AND withheld = '' AND {NEW_TO_VOLUNTEER} AND id IN"
    return any(
        query(f"{statement} ({marks(batch)}) LIMIT 1", [participation.volunteer_id, *batch])
        for batch in batched(image_ids, 1000)
    )


def _walk(
    ledger: Ledger, lane: tuple[str, str], participation: Participation, start: int, count: int, held: Collection[int]
) -> tuple[list[int], int]:
    """Return the images, and the place of the last."""
    place, in_lane = lane
    not_held = f"AND id NOT IN ({marks(held)})" if held else ""
    entries = ledger.entries_where(
        f'project_id = %s AND {in_lane} AND "{place}" >= %s {not_held} AND {NEW_TO_VOLUNTEER} '
        f'ORDER BY "{place}" LIMIT %s',
        [participation.project_id, start, *held, participation.volunteer_id, count],
    )
    return [entry.id for entry in entries], getattr(entries[-1], place) if entries else start
