import pytest
from allauth.account.models import EmailAddress
from django.test import Client
from django.urls import reverse

from people.models import Token, User, Volunteer
from people.resets import reset_path
from people.signals import account_deleting
from people.teams import create_team, join_team
from people.tokens import MOST_TOKENS, create_tokens, issue_token
from tests.people.support import NEW_PASSWORD, PASSWORD, exists, signs_in_as, who
from tests.support import add_pictures, assert_consistent


def delete(client, name, password=PASSWORD):
    return client.post(reverse("delete-account"), {"confirmation": name, "password": password})


def vote(client, project):
    task = client.post(reverse("api-next", args=[project.slug]), {}, "application/json").json()["task"]
    answer = {"task": task["id"], "labels": ["spot"]}
    return client.post(reverse("api-answers", args=[project.slug]), answer, "application/json").json()["counted"]


def test_changing_the_address_takes_the_password_and_forgets_the_old_one(volunteer, signed_in):
    client = signed_in(volunteer)
    reset_path(volunteer)  # Makes django-allauth's own row for the address.

    client.post(reverse("change-email"), {"email": "new@example.org", "password": "a guess"})
    assert signs_in_as("new@example.org") == ""

    client.post(reverse("change-email"), {"email": "New@example.org", "password": PASSWORD})
    assert (signs_in_as("new@example.org"), signs_in_as("volunteer@example.org")) == ("volunteer", "")


def test_changing_the_password_signs_out_other_devices(volunteer, signed_in):
    here, elsewhere = signed_in(volunteer), signed_in(volunteer)
    passwords = {"oldpassword": PASSWORD, "password1": NEW_PASSWORD, "password2": NEW_PASSWORD}

    assert here.post(reverse("account_change_password"), passwords).url == reverse("account")
    assert (who(here), who(elsewhere)) == ("volunteer", "")


def test_a_token_is_shown_once_and_works_until_its_owner_revokes_it(volunteer, admin, signed_in, credo_project):
    client = signed_in(volunteer)
    key = client.post(reverse("new-token"), {"name": "notebook", "password": PASSWORD}).context["key"]
    script = Client(headers={"authorization": f"Token {key}"})
    next_url, revoke_url = reverse("api-next", args=["hits"]), reverse("revoke-token", args=[Token.objects.get().pk])

    assert key not in client.get(reverse("account")).text
    assert signed_in(admin).post(revoke_url).status_code == 404
    assert script.post(next_url, {}, "application/json").status_code == 200
    client.post(revoke_url)
    assert script.post(next_url, {}, "application/json").status_code == 401


def test_an_account_has_a_bounded_number_of_tokens(volunteer, signed_in):
    for _ in range(MOST_TOKENS):
        issue_token(volunteer)

    assert (
        "Revoke one first" in signed_in(volunteer).post(reverse("new-token"), {"name": "x", "password": PASSWORD}).text
    )


def test_deleting_leaves_the_votes_and_nothing_personal(volunteer, admin, signed_in, credo_project):
    [image] = add_pictures(credo_project, 1)
    client, team, heard = signed_in(volunteer), create_team("Club", coordinator=volunteer), []
    join_team(admin, team)
    vote(client, credo_project)
    issue_token(volunteer)
    reset_path(volunteer)

    def receiver(user, **kwargs):
        heard.append(exists(user.username))

    account_deleting.connect(receiver)
    delete(client, "volunteer")
    account_deleting.disconnect(receiver)

    team.refresh_from_db()
    assert (heard, who(client), exists("volunteer")) == ([True], "", False)
    assert (Token.objects.count(), EmailAddress.objects.count(), team.coordinator) == (0, 0, admin)
    assert list(Volunteer.objects.filter(votes__image=image).values_list("user", "name")) == [(None, "")]
    assert_consistent(credo_project)


@pytest.mark.parametrize(("name", "password"), [("someone", PASSWORD), ("volunteer", "a guess")])
def test_deleting_takes_the_name_and_the_password(volunteer, signed_in, name, password):
    delete(signed_in(volunteer), name, password)

    assert exists("volunteer")


def test_the_last_admin_who_can_sign_in_stays(admin, volunteer, signed_in):
    create_tokens(["robot"], staff=True)
    client = signed_in(admin)

    delete(client, "admin")
    client.post(reverse("people-set-admin", args=[admin.pk]), {"admin": "no"})
    assert User.objects.get(pk=admin.pk).is_staff

    client.post(reverse("people-set-admin", args=[volunteer.pk]), {"admin": "yes"})
    assert client.post(reverse("people-set-admin", args=[admin.pk]), {"admin": "no"}).url == "/"
    assert client.get(reverse("people")).status_code == 403


def test_the_next_person_is_another_volunteer_and_the_last_ones_votes_stay(volunteer, signed_in, credo_project):
    credo_project.guests = True
    credo_project.save()
    [image] = add_pictures(credo_project, 1)
    device = signed_in(volunteer)

    for _ in range(3):
        device.get(reverse("label", args=["hits"]))
        assert vote(device, credo_project) == 1
        assert device.post(reverse("next-person"), {"next": "/projects/hits/"}).url == "/projects/hits/"

    assert sorted(image.votes.values_list("volunteer__kind", flat=True)) == ["account", "guest", "guest"]
