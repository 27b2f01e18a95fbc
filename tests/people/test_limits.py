import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.sessions.models import Session
from django.db import connection
from django.test import Client
from django.urls import reverse

from people import limits
from people.invitations import create_invitation
from people.limits import Limit, RateLimitedError, forget_counts
from people.models import RateCount
from people.networks import network_of
from people.resets import reset_path
from people.sessions import forget_sessions
from people.site import set_sign_up
from tests.people.support import (
    NEW_PASSWORD,
    PASSWORD,
    exists,
    make_account,
    reset_password,
    sign_in,
    sign_up,
    signs_in_as,
    who,
)
from tests.rates import HOME, SCHOOL, stop_clock


@pytest.fixture(autouse=True)
def wait(monkeypatch):
    return stop_clock(monkeypatch)


def use_up(limit, subject):
    for _ in range(limit.most):
        limit.use(subject)


def guess(name, times):
    return [sign_in(Client(), name, "a wrong guess").status_code for _ in range(times)]


def test_guessing_at_one_account_is_stopped_from_any_network_and_spares_the_others(volunteer, admin, wait):
    assert guess("Volunteer", 11) == [200] * 10 + [429]

    refused = sign_in(Client(REMOTE_ADDR=HOME), "volunteer")

    assert (refused.status_code, refused["Retry-After"]) == (429, "30")
    assert "Too many wrong passwords" in refused.text
    assert signs_in_as("admin") == "admin"
    wait(30)
    assert signs_in_as("volunteer") == "volunteer"


def test_a_right_password_neither_counts_as_a_guess_nor_wipes_the_guesses(volunteer):
    guess("volunteer", 9)

    assert [signs_in_as("volunteer") for _ in range(3)] == ["volunteer"] * 3
    assert guess("volunteer", 2) == [200, 429]


def test_a_reset_link_lets_the_owner_back_in_at_once(volunteer):
    guess("volunteer", 10)

    reset_password(reset_path(volunteer))

    assert signs_in_as("volunteer", NEW_PASSWORD) == "volunteer"


@pytest.mark.parametrize(
    ("page", "field", "allowed"), [("new-token", "password", 10), ("account_change_password", "oldpassword", 5)]
)
def test_an_account_that_was_left_open_is_no_way_to_guess_its_password(volunteer, signed_in, page, field, allowed):
    client = signed_in(volunteer)

    statuses = [client.post(reverse(page), {field: "a wrong guess"}).status_code for _ in range(allowed + 1)]

    assert statuses == [200] * allowed + [429]


@pytest.mark.parametrize(
    ("limit", "path"),
    [
        (limits.SIGN_UPS, "/accounts/signup/"),
        (limits.SIGN_INS, "/accounts/login/"),
        (limits.GUESSES_PER_NETWORK, "/accounts/login/"),
        (limits.MAILS_PER_NETWORK, "/accounts/password/reset/"),
        (limits.RESETS, "/accounts/password/reset/key/1-key/"),
    ],
)
def test_a_network_at_its_limit_must_wait_but_can_read_and_hinders_no_other(limit, path):
    use_up(limit, SCHOOL)
    form = {"login": "somebody", "password": PASSWORD}

    refused = Client(REMOTE_ADDR=SCHOOL).post(path, form)

    assert (refused.status_code, refused["Retry-After"]) == (429, "1")
    assert Client(REMOTE_ADDR=SCHOOL).get(path).status_code == 200
    assert Client(REMOTE_ADDR=HOME).post(path, form).status_code == 200


def test_open_sign_up_admits_so_many_from_a_network_and_an_invitation_any_number(settings):
    settings.CROWDCUT_NEWCOMERS_PER_HOUR = 2
    set_sign_up(is_open=True)
    invited = Client()
    invited.get(create_invitation().get_absolute_url())

    assert [sign_up(Client(), name).status_code for name in ("one", "two", "three")] == [302, 302, 429]
    sign_up(invited, "four")
    assert (exists("three"), who(invited)) == (False, "four")


def test_the_limits_hold_and_people_sign_in_without_any_cache(volunteer, settings):
    settings.CACHES = {"default": {"BACKEND": "django.core.cache.backends.base.BaseCache"}}  # Every call of it fails.

    assert signs_in_as("volunteer") == "volunteer"
    assert guess("volunteer", 11)[-1] == 429


def test_a_name_signs_in_whatever_its_case_or_spelling_and_has_one_count_of_guesses():
    make_account("Żółć")
    decomposed = unicodedata.normalize("NFD", "Żółć")

    assert [signs_in_as(name) for name in ("żółć", "ŻÓŁĆ", decomposed, "Ż.łć")] == ["Żółć"] * 3 + [""]
    assert guess("żółć", 10) + guess(decomposed, 1) == [200] * 10 + [429]


def test_every_spelling_of_an_address_shares_one_count_of_guesses():
    make_account("kim", email="kim@example.org")
    with_kelvin_sign = "\u212aim@example.org"
    assert signs_in_as(with_kelvin_sign) == "kim"

    use_up(limits.GUESSES_PER_NAME, "kim@example.org")

    assert guess(with_kelvin_sign, 1) == [429]


def test_a_session_is_deleted_once_it_has_expired(volunteer, signed_in, settings, wait):
    signed_in(volunteer)
    wait(settings.SESSION_COOKIE_AGE + 1)
    later = signed_in(volunteer)

    forget_sessions()

    assert (Session.objects.count(), who(later)) == (1, "volunteer")


@pytest.mark.parametrize(
    ("proxies", "peer", "forwarded", "network"),
    [
        (0, SCHOOL, HOME, SCHOOL),
        (1, "127.0.0.1", f"{HOME}, {SCHOOL}", SCHOOL),
        (2, "127.0.0.1", f"{HOME}, {SCHOOL}, 127.0.0.1", SCHOOL),
        (1, "127.0.0.1", "not an address", "unknown"),
        (2, "127.0.0.1", HOME, "unknown"),
        (0, "2001:db8:0:1:2:3:4:5", "", "2001:db8:0:1::/64"),
        (0, f"::ffff:{SCHOOL}", "", SCHOOL),
    ],
)
def test_a_visitor_cannot_choose_their_network(rf, settings, proxies, peer, forwarded, network):
    settings.ALLAUTH_TRUSTED_PROXY_COUNT = proxies

    assert network_of(rf.get("/", REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=forwarded)) == network


def test_a_count_is_kept_under_a_keyed_hash_and_only_until_it_is_back_at_zero(settings, wait):
    limit = Limit("tries", 2, 60)
    use_up(limit, SCHOOL)
    settings.SECRET_KEY = "another site's"
    limit.use(SCHOOL)
    assert [SCHOOL in count.key for count in RateCount.objects.all()] == [False, False]

    for left in (1, 0):
        wait(31)
        forget_counts()
        assert RateCount.objects.count() == left


def test_a_clock_that_is_set_back_locks_nobody_out(wait):
    limit = Limit("tries", 2, 60)
    use_up(limit, SCHOOL)

    wait(-3600)

    use_up(limit, SCHOOL)
    with pytest.raises(RateLimitedError):
        limit.use(SCHOOL)


@pytest.mark.django_db(transaction=True)
def test_attempts_that_come_together_on_several_connections_share_one_count():
    def attempt(_):
        try:
            Limit("tries", 5, 60).use(SCHOOL)
        except RateLimitedError:
            return False
        finally:
            connection.close()
        return True

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(attempt, range(12))) == 5
