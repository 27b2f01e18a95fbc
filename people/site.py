"""What holds for the whole site: who its admins are, and whether anyone may sign up."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db.models import QuerySet

from jobs.database import write_transaction
from people.models import SiteSettings, User


@contextmanager
def people_locked() -> Iterator[None]:
    """A transaction for changes to accounts and teams.

    Their rules span rows ("never the last admin"). The changes are rare, so they simply take turns on one row.
    """
    with write_transaction():
        SiteSettings.objects.select_for_update().get_or_create(pk=1)
        yield


def admins_with_password() -> QuerySet[User]:
    """An admin who has only a token cannot open the site's pages."""
    admins = User.objects.filter(is_staff=True, is_active=True)
    return admins.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX)


def sign_up_is_open() -> bool:
    return SiteSettings.objects.filter(open_sign_up=True).exists()


@people_locked()
def set_sign_up(*, is_open: bool) -> None:
    SiteSettings.objects.update(open_sign_up=is_open)
