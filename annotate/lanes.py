"""Choosing a volunteer's next images, at a cost that grows neither with the project nor with their history.

Available images stand in the main lane in order of a random rank, and each volunteer has a cursor in it.
All walk it from the start, so started images fill up first. An image that wants votes again after volunteers
have passed it (a lease ran out, a vote was taken back) also joins the end of the side lane, which has its own
cursor and is served first. Only `annotate.ordering` changes a rank, and only one that nobody has reached.
"""

import random
from collections.abc import Collection

from django.db import connection
from django.db.models import Max

from annotate.ledger import Ledger
from annotate.models import Participation, Project, Vote

RANK_SPAN = 2**32
# Each lane's column, and the condition of its partial index.
MAIN_LANE = ("rank", "available")
SIDE_LANE = ("turn", "turn IS NOT NULL")


def furthest_cursor(project: Project) -> int:
    return project.participations.aggregate(rank=Max("rank_cursor"))["rank"] or 0


def new_ranks(project: Project, count: int, *, beyond: int = 0) -> list[int]:
    """Ranks that mix new images among those that nobody has reached. Call it with the ledger open."""
    furthest = max(furthest_cursor(project), beyond)
    return [furthest + 1 + int(RANK_SPAN * random.random()) for _ in range(count)]


def take_images(ledger: Ledger, participation: Participation, count: int, *, held: Collection[int]) -> list[int]:
    """Return up to `count` images that the volunteer may vote on, and move their cursors past them."""
    taken: list[int] = []
    if participation.turn_cursor < ledger.last_turn:
        taken, last = _walk(SIDE_LANE, participation, participation.turn_cursor + 1, count, held)
        participation.turn_cursor = last if len(taken) == count else ledger.last_turn
    if wanted := count - len(taken):
        # Ranks can be equal, so this cursor rests on the last one taken, not after it.
        more, last = _walk(MAIN_LANE, participation, participation.rank_cursor, wanted, [*held, *taken])
        if len(more) < wanted:
            lane = ledger.project.images.filter(available=True)
            last = max(last, lane.aggregate(rank=Max("rank"))["rank"] or 0)
        participation.rank_cursor = last
        taken += more
    return taken


def _walk(
    lane: tuple[str, str], participation: Participation, start: int, count: int, held: Collection[int]
) -> tuple[list[int], int]:
    place, in_lane = lane
    with connection.cursor() as cursor:
        cursor.execute(
            f'SELECT id, "{place}" FROM annotate_image WHERE project_id = %s AND {in_lane} AND "{place}" >= %s '
            "AND NOT EXISTS (SELECT 1 FROM annotate_vote "
            "WHERE image_id = annotate_image.id AND volunteer_id = %s AND status <> %s) "
            f'ORDER BY "{place}" LIMIT %s',
            [
                participation.project_id,
                start,
                participation.volunteer_id,
                Vote.Status.UNDONE.value,
                count + len(held),
            ],
        )
        skipped = set(held)
        rows = [row for row in cursor.fetchall() if row[0] not in skipped][:count]
    return [image_id for image_id, _ in rows], rows[-1][1] if rows else start
