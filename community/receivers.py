"""What happens to a volunteer's marks and scores when they sign in or leave."""

from typing import Any

from community.marks import move_marks, remove_stars
from people.models import User, Volunteer
from people.volunteers import volunteer_of_account


def follow_guest(guest: Volunteer, account: Volunteer, **kwargs: Any) -> None:
    from community.scores import rescore  # It needs NumPy, and every command loads this module.

    move_marks(guest, account)
    rescore([guest.pk, account.pk])


def forget_stars(user: User, **kwargs: Any) -> None:
    """Flags are for staff, and stay like votes, without a name."""
    remove_stars(volunteer_of_account(user))
