"""Limits on rates. The counts live in the database, so all web processes share them and need no other service.

A count is one number, the moment at which it will be back at zero. Each use moves that moment on.
"""

import logging
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.db.models import F, QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from jobs.database import paced, write_transaction
from people.models import RateCount, User
from people.networks import keyed_hash, network_of

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

logger = logging.getLogger(__name__)
MINUTE_S, HOUR_S = 60, 3600
TOO_MANY = _("There have been too many attempts.")


class RateLimitedError(Exception):
    """Pages and the API answer it with 429 and Retry-After."""

    def __init__(self, sentence: str, wait_s: int) -> None:
        super().__init__(sentence)
        self.wait_s = wait_s


@dataclass(frozen=True)
class Limit:
    """Allows `most` uses at once, which come back evenly over `period_s`. A `most` of 0 allows any number."""

    name: str
    most: int
    period_s: float
    sentence: "StrOrPromise" = TOO_MANY

    def after(self, clear_at_s: float, uses: int = 1) -> float:
        """Return when the count will be back at zero after further uses, or raise RateLimitedError."""
        now_s = timezone.now().timestamp()
        if self.most <= 0:
            return now_s
        if not now_s < clear_at_s < now_s + 2 * self.period_s:  # Clocks can be set back.
            clear_at_s = now_s
        clear_at_s += min(uses / self.most, 1) * self.period_s
        if (wait_s := round(clear_at_s - now_s - self.period_s, 3)) > 0:
            raise RateLimitedError(str(self.sentence), math.ceil(wait_s))
        return clear_at_s

    def use(self, subject: str) -> None:
        """Count one use by a network, a name or an address, or raise RateLimitedError."""
        with write_transaction():
            count = RateCount.objects.select_for_update().get_or_create(key=self._key(subject))[0]
            count.clear_at_s = self.after(count.clear_at_s)
            count.save()

    @write_transaction()
    def give_back(self, subject: str) -> None:
        self._count(subject).update(clear_at_s=F("clear_at_s") - self.period_s / self.most)

    @write_transaction()
    def clear(self, subject: str) -> None:
        self._count(subject).delete()

    def _count(self, subject: str) -> QuerySet[RateCount]:
        return RateCount.objects.filter(key=self._key(subject))

    def _key(self, subject: str) -> str:
        # Sign-in compares addresses in small letters and names in capitals, and a few letters meet in only one.
        return keyed_hash(subject.lower().upper(), purpose=self.name)


# A class shares one network, and mistypes. The tight limits are those per account and per e-mail address.
SIGN_UPS = Limit("sign-ups per network", 120, MINUTE_S)
SIGN_INS = Limit("sign-ins per network", 180, MINUTE_S)
GUESSES_PER_NETWORK = Limit("guesses per network", 120, MINUTE_S, _("Too many wrong passwords came from your network."))
GUESSES_PER_NAME = Limit("guesses per name", 10, 5 * MINUTE_S, _("Too many wrong passwords were tried for this name."))
MAILS_PER_NETWORK = Limit("reset mails per network", 60, MINUTE_S)
MAILS_PER_ADDRESS = Limit("reset mails per address", 3, HOUR_S)  # Anyone can have them sent to anyone with an account.
RESETS = Limit("resets per network", 120, MINUTE_S)
PASSWORD_CHANGES = Limit("password changes per account", 5, MINUTE_S)


def is_limited(user: User | AnonymousUser) -> bool:
    """Anyone can become a guest or sign up. Other accounts were made by whoever runs the site."""
    return not isinstance(user, User) or user.self_registered


def count_newcomer(request: HttpRequest, kind: str) -> None:
    """Count a new guest or account against its network. Apart, so that a class of guests can go on to sign up."""
    sentence = _("Many newcomers have just come from your network, so there is a short wait.")
    try:
        Limit(f"new {kind}", settings.CROWDCUT_NEWCOMERS_PER_HOUR, HOUR_S, sentence).use(network_of(request))
    except RateLimitedError:
        # Behind a proxy that the site does not know of, the whole public is one network.
        logger.warning("A new %s must wait. If many do, check CROWDCUT_PROXIES and CROWDCUT_NEWCOMERS_PER_HOUR.", kind)
        raise


def forget_counts() -> None:
    """Delete the counts that are back at zero, and with them their hashes."""
    cleared = RateCount.objects.filter(clear_at_s__lt=timezone.now().timestamp())
    for keys in paced(list(cleared.values_list("key", flat=True))):
        with write_transaction():
            cleared.filter(key__in=keys).delete()
