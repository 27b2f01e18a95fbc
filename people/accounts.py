"""Changing and deleting accounts."""

from allauth.account.models import EmailAddress
from django.utils.translation import gettext as _

from files.errors import ConflictError
from jobs.database import write_transaction
from people.models import Team, User
from people.signals import account_deleting
from people.site import admins_with_password, people_locked
from people.teams import leave_team, renew_join_link


def is_last_admin(user: User) -> bool:
    is_admin = User.objects.filter(pk=user.pk, is_staff=True).exists()
    return is_admin and not admins_with_password().exclude(pk=user.pk).exists()


def _keep_an_admin(user: User) -> None:
    if is_last_admin(user):
        raise ConflictError(
            _("%(name)s is the last admin who can sign in. Make someone else an admin first.") % {"name": user}
        )


@people_locked()
def set_admin(user: User, *, is_admin: bool) -> None:
    if not is_admin:
        _keep_an_admin(user)
    elif team := Team.objects.filter(coordinator=user, coordinator__is_staff=False).first():
        renew_join_link(team)  # An admin's link lets newcomers sign up, and the old one must not gain that power.
    User.objects.filter(pk=user.pk).update(is_staff=is_admin)


@write_transaction()
def set_email(user: User, email: str) -> None:
    """An empty address removes it. Reset links that went to the old one stop working."""
    EmailAddress.objects.filter(user=user).delete()
    user.email = email.lower()
    user.save(update_fields=["email"])


@people_locked()
def delete_account(user: User) -> None:
    """The person's volunteer row stays, and so do its votes, under a random pseudonym."""
    _keep_an_admin(user)
    account_deleting.send(sender=User, user=user)
    leave_team(user)
    User.objects.filter(pk=user.pk).delete()
