"""Links that let people sign up, the first admin's among them."""

from datetime import timedelta

from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from files.errors import ConflictError, InputError
from people.models import Invitation, User
from people.signals import invitation_accepted
from people.site import admins_with_password, people_locked

LONGEST_DAYS = 365
MOST_USES = 100_000


def usable_invitations() -> QuerySet[Invitation]:
    usable = Invitation.objects.filter(expires_at__gt=timezone.now()).exclude(uses_left=0)
    # The first admin's link stays in the server's log, so it must die as soon as there is an admin.
    return usable.filter(makes_admin=False) if admins_with_password().exists() else usable


def create_invitation(
    *, days: int = 14, uses: int | None = None, note: str = "", scope: str = "", next_path: str = ""
) -> Invitation:
    """Make a link for `uses` people, or for any number. Its holders see the `note`, and go on to `next_path`.

    A `scope` is handed to the receivers of `invitation_accepted`, and makes the link one that people who
    already have an account can accept too.
    """
    if not 1 <= days <= LONGEST_DAYS:
        raise InputError(_("An invitation lasts from 1 to %(most)d days.") % {"most": LONGEST_DAYS})
    if uses is not None and not 1 <= uses <= MOST_USES:
        raise InputError(_("An invitation is for 1 to %(most)d people, or for any number.") % {"most": MOST_USES})
    return Invitation.objects.create(
        expires_at=timezone.now() + timedelta(days=days),
        uses_left=uses,
        note=note[: Invitation.NOTE_LENGTH],
        scope=scope,
        next_path=next_path,
    )


def revoke_invitation(invitation: Invitation) -> None:
    Invitation.objects.filter(pk=invitation.pk).update(uses_left=0)


@people_locked()
def accept_invitation(invitation: Invitation, user: User) -> None:
    """Of two people who race for the last use, one gets it. Accepting twice takes one use."""
    usable = usable_invitations().filter(pk=invitation.pk)
    if not usable.exists():
        raise ConflictError(_("This invitation no longer works. Ask for a new link."))
    if not invitation.accepted_by.contains(user):
        usable.update(uses_left=F("uses_left") - 1)
        invitation.accepted_by.add(user)
    if invitation.makes_admin:
        user.is_staff = True
        user.save(update_fields=["is_staff"])
    if invitation.scope:
        invitation_accepted.send(sender=Invitation, user=user, scope=invitation.scope)


@people_locked()
def first_admin_path() -> str | None:
    """Return a link that works once, while the site has no admin who can sign in with a password."""
    Invitation.objects.filter(makes_admin=True).delete()
    if admins_with_password().exists():
        return None
    expires_at = timezone.now() + timedelta(days=7)
    return Invitation.objects.create(makes_admin=True, uses_left=1, expires_at=expires_at).get_absolute_url()
