import pytest
from django.core.management import CommandError

from people.accounts import set_admin
from people.forms import SignUpForm
from people.models import Team, User
from tests.support import crowdcut


def test_a_staff_token_does_not_promote_a_stranger_who_has_that_name(db):
    User.objects.create_user("Pipeline", self_registered=True)

    with pytest.raises(CommandError, match="signed up as Pipeline"):
        crowdcut("create_token", "pipeline", "--staff")

    assert not User.objects.get().is_staff


def test_a_coordinators_old_link_ends_when_they_become_an_admin(db):
    team = Team.objects.create(name="Class", coordinator=User.objects.create_user("teacher"))

    set_admin(team.coordinator, is_admin=True)

    assert Team.objects.get().join_key != team.join_key


@pytest.mark.parametrize("lookalike", ["łączka", "Łąｃｚｋａ"])
def test_a_name_is_taken_in_every_case_and_width(db, lookalike):
    User.objects.create_user("Łączka")

    assert list(SignUpForm({"username": lookalike, "password1": "a long passphrase"}).errors) == ["username"]
