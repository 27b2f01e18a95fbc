import pytest
from django.test import Client
from django.urls import reverse

from people.invitations import create_invitation, usable_invitations
from people.models import User
from people.site import sign_up_is_open
from tests.people.support import reset_password


def test_only_admins_reach_the_people_pages(volunteer, signed_in):
    urls = [
        *map(reverse, ["people", "people-invitations", "people-sign-up"]),
        reverse("people-revoke-invitation", args=[create_invitation().pk]),
        reverse("people-set-admin", args=[volunteer.pk]),
        reverse("people-reset-link", args=[volunteer.pk]),
    ]

    assert {signed_in(volunteer).post(url).status_code for url in urls} == {403}
    assert {Client().post(url).url.split("?")[0] for url in urls} == {reverse("account_login")}


def test_accounts_are_searched_and_paged_in_a_few_queries(admin, signed_in, django_assert_max_num_queries):
    User.objects.bulk_create(User(username=f"pupil{number:02}") for number in range(60))
    client = signed_in(admin)

    with django_assert_max_num_queries(6):
        first = client.get(reverse("people"), {"q": "PUPIL"})
    second = client.get(reverse("people"), {"q": "PUPIL", "page": 2})

    assert "?q=PUPIL&amp;page=2" in first.text
    assert [user.username for user in second.context["page"]] == [f"pupil{number}" for number in range(50, 60)]


def test_an_admin_opens_and_closes_sign_up(admin, signed_in):
    for answer, is_open in [("yes", True), ("no", False)]:
        signed_in(admin).post(reverse("people-sign-up"), {"open": answer})
        assert sign_up_is_open() == is_open


def test_an_admin_makes_and_revokes_a_link_at_the_sites_address(admin, signed_in, settings):
    settings.SITE_URL = "https://crowdcut.example"
    client = signed_in(admin)

    page = client.post(reverse("people-invitations"), {"note": "<b>Year 9", "uses": 30, "days": 2}, follow=True)
    invitation = usable_invitations().get(uses_left=30, makes_admin=False)
    assert f"https://crowdcut.example{invitation.get_absolute_url()}" in page.text
    assert "&lt;b&gt;Year 9" in page.text

    client.post(reverse("people-revoke-invitation", args=[invitation.pk]))
    assert not usable_invitations().exists()


@pytest.mark.parametrize("fields", [{"days": 0}, {"days": 1, "uses": -1}, {"days": "soon"}])
def test_a_bad_invitation_is_refused_on_its_form(admin, signed_in, fields):
    assert signed_in(admin).post(reverse("people-invitations"), fields).context["form"].errors


def test_an_admin_makes_a_reset_link(admin, volunteer, signed_in):
    page = signed_in(admin).post(reverse("people-reset-link", args=[volunteer.pk]))

    assert reset_password(page.context["path"]) == "volunteer"
