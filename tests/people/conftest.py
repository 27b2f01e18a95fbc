import pytest
from django.test import Client

from tests.people.support import make_account


@pytest.fixture(autouse=True)
def _database(db):
    """Every test here needs one."""


@pytest.fixture
def signed_in():
    """Returns a function that gives a client of its own to an account."""

    def signed_in(user):
        client = Client()
        client.force_login(user)
        return client

    return signed_in


@pytest.fixture
def admin():
    return make_account("admin", is_staff=True)


@pytest.fixture
def volunteer():
    return make_account("volunteer", email="volunteer@example.org")
