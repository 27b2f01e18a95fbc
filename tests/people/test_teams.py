from contextlib import suppress

import pytest
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st

from files.errors import InputError
from people import teams
from people.accounts import delete_account
from people.models import Team, User
from people.site import set_sign_up
from tests.people.support import exists, make_account, sign_up


@pytest.fixture
def team():
    return teams.create_team("Club", coordinator=make_account("coordinator"))


def names(team):
    return [member.username for member in teams.members_of(team)]


def test_joining_takes_a_confirmation_and_moves_a_person_out_of_their_team(team, volunteer, signed_in):
    teams.create_team("Alone", coordinator=volunteer)
    client = signed_in(volunteer)

    assert "takes you out of Alone" in client.get(team.get_join_url()).text
    assert names(team) == ["coordinator"]

    client.post(team.get_join_url())
    assert (names(team), list(Team.objects.all())) == (["coordinator", "volunteer"], [team])


def test_a_renewed_link_replaces_the_old_one(team, volunteer, signed_in):
    signed_in(team.coordinator).post(reverse("team-renew-link", args=[team.pk]))

    assert signed_in(volunteer).post(team.get_join_url()).status_code == 410
    with pytest.raises(InputError):
        teams.join_team(volunteer, team)


@pytest.mark.parametrize(("is_open", "by_admin"), [(False, False), (True, False), (False, True)])
def test_a_join_link_admits_newcomers_only_if_sign_up_is_open_or_an_admin_coordinates(client, team, is_open, by_admin):
    set_sign_up(is_open=is_open)
    User.objects.update(is_staff=by_admin)

    offered = "Sign up to join" in client.get(team.get_join_url()).text
    sign_up(client, "newcomer")

    assert offered == exists("newcomer") == (is_open or by_admin)


def test_handing_a_team_to_an_admin_does_not_turn_its_link_into_an_invitation(client, team, admin):
    client.get(team.get_join_url())
    teams.join_team(admin, team)

    teams.hand_over(team, admin)
    sign_up(client, "newcomer")

    assert not exists("newcomer")


def test_only_the_coordinator_and_admins_manage_a_team_or_see_its_link(team, volunteer, admin, signed_in):
    teams.join_team(volunteer, team)
    urls = [reverse(name, args=[team.pk]) for name in ("team-rename", "team-renew-link", "team-close")]
    urls.append(reverse("team-member", args=[team.pk, team.coordinator_id]))

    assert {signed_in(volunteer).post(url).status_code for url in urls} == {403}
    pages = [signed_in(user).get(team.get_absolute_url()) for user in (volunteer, team.coordinator, admin)]
    assert [team.join_key in page.text for page in pages] == [False, True, True]


def test_a_coordinator_removes_members_of_their_own_team_only(team, volunteer, admin, signed_in):
    other = teams.create_team("Other", coordinator=admin)
    teams.join_team(volunteer, team)

    for user in (volunteer, admin):
        signed_in(team.coordinator).post(reverse("team-member", args=[team.pk, user.pk]), {"action": "remove"})

    assert (names(team), names(other)) == (["coordinator"], ["admin"])


@pytest.mark.parametrize("go", [teams.leave_team, delete_account])
def test_the_longest_standing_member_follows_a_coordinator_who_goes(team, volunteer, go):
    teams.join_team(make_account("early"), team)
    teams.join_team(volunteer, team)

    go(team.coordinator)

    assert Team.objects.get().coordinator.username == "early"


@pytest.mark.parametrize("name", [" club ", "", "x" * 61, "back\u202ewards"])
def test_a_name_that_is_taken_or_unreadable_is_refused(team, volunteer, signed_in, name):
    assert "name" in signed_in(volunteer).post(reverse("my-team"), {"name": name}).context["form"].errors


STEPS = {
    "create": lambda user, team: teams.create_team(user.username, coordinator=user),
    "join": lambda user, team: team and teams.join_team(user, team),
    "leave": lambda user, team: teams.leave_team(user),
    "remove": lambda user, team: team and teams.remove_member(team, user),
    "hand over": lambda user, team: team and teams.hand_over(team, user),
    "close": lambda user, team: team and teams.close_team(team),
}


def test_every_team_keeps_a_coordinator_among_its_members():
    users = [make_account(f"person{number}") for number in range(3)]

    @given(st.lists(st.tuples(st.sampled_from(list(STEPS)), st.sampled_from(users), st.booleans()), max_size=8))
    def run(steps):
        for step, user, newest in steps:
            with suppress(InputError):
                STEPS[step](user, Team.objects.order_by("-pk" if newest else "pk").first())
            assert all(team.coordinator.team_id == team.pk for team in Team.objects.select_related("coordinator"))

    run()
