"""A guest's votes follow them into an account, still one per image."""

from typing import Any

from django.db.models import F
from django.http import HttpRequest

from annotate.desk import participation_of
from annotate.exclusion import set_excluded
from annotate.handout import release
from annotate.ledger import Ledger, open_ledger
from annotate.models import Participation, Task, Vote
from annotate.signals import guest_merged
from jobs.database import paced
from jobs.rows import select_rows
from people.models import User, Volunteer
from people.volunteers import GUEST_SESSION_KEY, guest_of, volunteer_of_account

# The labelling page looks under this pseudonym for answers that were never sent.
FORMER_GUEST_KEY = "former_guest"


def adopt_guest(request: HttpRequest, user: User, **kwargs: Any) -> None:
    """Runs at each sign-in."""
    if guest := guest_of(request):
        merge_guest(guest, volunteer_of_account(user))
        request.session[FORMER_GUEST_KEY] = guest.pseudonym
    request.session.pop(GUEST_SESSION_KEY, None)


def merge_guest(guest: Volunteer, account: Volunteer) -> None:
    for old in guest.participations.select_related("project"):
        # One person is excluded or not, under either name.
        if old.excluded or account.participations.filter(project=old.project, excluded=True).exists():
            for volunteer in (guest, account):
                set_excluded(old.project, volunteer, True)
        vote_ids = list(guest.votes.filter(project=old.project).order_by("pk").values_list("pk", flat=True))
        for batch in paced(vote_ids):
            with open_ledger(old.project) as ledger:
                _move_votes(ledger, batch, account)
        with open_ledger(old.project) as ledger:
            _move_participation(ledger, old.pk, account)
    guest_merged.send(sender=Volunteer, guest=guest, account=account)


def _move_votes(ledger: Ledger, vote_ids: list[int], account: Volunteer) -> None:
    """Where both have voted on an image, the earlier vote stands."""
    columns = ("image_id", "created_at", "id")
    moving = {row[0]: row for row in select_rows(Vote, columns, "id", vote_ids, standing=True)}
    own = select_rows(Vote, columns, "image_id", moving, volunteer_id=account.pk, standing=True)
    later = [max(row, moving[row[0]]) for row in own if row != moving[row[0]]]
    ledger.votes.set_status([row[2] for row in later], Vote.Status.REPEAT)
    ledger.votes.set_volunteer(vote_ids, account.pk)
    ledger.recount([row[0] for row in later])


def _move_participation(ledger: Ledger, old_id: int, account: Volunteer) -> None:
    old = Participation.objects.filter(pk=old_id).first()
    if old is None:  # Another tab signed in at the same moment.
        return
    new = participation_of(ledger.project, account)
    # Either one's tasks may hold images on which the other has voted. They can still be answered.
    release(ledger, Task.objects.filter(participation__in=[old, new], state=Task.State.HELD))
    old.tasks.update(participation=new)
    old.gold_answers.update(participation=new)
    Participation.objects.filter(pk=new.pk).update(
        answers=F("answers") + old.answers,
        votes=F("votes") + old.votes,
        last_answered=None,
        rank_cursor=max(old.rank_cursor, new.rank_cursor),
        turn_cursor=max(old.turn_cursor, new.turn_cursor),
        clear_at_s=max(old.clear_at_s, new.clear_at_s),
        burst=new.burst_id or old.burst_id,
    )
    old.delete()
