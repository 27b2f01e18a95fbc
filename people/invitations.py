"""Links that let people sign up, the first admin's among them."""

from datetime import timedelta

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db.models import F, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone

from people.models import Invitation, User

SESSION_KEY = "invitation"


def usable_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now()).exclude(uses_left=0)


def invitation_of(request: HttpRequest) -> Invitation | None:
    """The invitation whose link this visitor followed."""
    return usable_invitations().filter(key=request.session.get(SESSION_KEY, "")).first()


def use_invitation(invitation: Invitation) -> bool:
    """Count one use. Of two people who race for the last one, one gets it."""
    return bool(usable_invitations().filter(pk=invitation.pk).update(uses_left=F("uses_left") - 1))


def first_admin_path() -> str | None:
    """Return a link that works once, while the site has no admin who can sign in with a password."""
    admins = User.objects.filter(is_staff=True, is_active=True)
    if admins.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX).exists():
        return None
    Invitation.objects.filter(makes_admin=True).delete()
    invitation = Invitation.objects.create(makes_admin=True, uses_left=1, expires_at=timezone.now() + timedelta(days=7))
    return reverse("invitation", args=[invitation.key])
