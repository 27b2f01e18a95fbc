"""The dashboard's figures, and what the pages that run a project cost."""

from datetime import date, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from annotate.members import add_person, invite_members
from annotate.pace import forecast, votes_per_day
from annotate.projects import create_from_preset
from tests.mlrun.shapes import freeze
from tests.studio.running import give_tallies, studio
from tests.support import add_pictures
from tests.voting import Voter

TODAY = date(2030, 3, 20)


def ago(days):
    return TODAY - timedelta(days=days)


def test_a_tie_is_undecided_and_only_retired_images_are_weighed(staff_client, muon_project, tmp_path):
    give_tallies(muon_project, tmp_path, [(10, 0), (6, 4), (5, 5), (0, 10), (1, 0)])
    page = staff_client.get(studio(muon_project))
    balance = page.context["balance"]
    assert (balance.leading, balance.undecided, balance.images) == ([("muon", 2), ("non-muon", 1)], 1, 4)
    # 98 of the 360 pairs within images differ, and 2 × 21 × 19 of the 40 × 39 pairs of all votes.
    assert balance.alpha == pytest.approx(1 - (98 / 360) / (798 / 1560))
    assert ">0.47<" in page.text


def test_the_dashboard_follows_the_first_votes(staff_client, credo_project):
    assert "No vote has been cast yet" in staff_client.get(studio(credo_project)).text
    add_pictures(credo_project, 3)
    Voter(credo_project, "volunteer").answer_all("worm")

    page = staff_client.get(studio(credo_project))
    assert page.context["balance"].leading[2] == ("worm", 3)
    assert [bar["votes"] for bar in page.context["bars"]] == [0] * 13 + [3]
    assert page.context["forecast"].finish == timezone.now().date() + timedelta(days=4)


@pytest.mark.parametrize(
    ("votes_by_age", "last_day", "finish"),
    [
        ({0: 100, 1: 100}, TODAY, ago(-7)),
        ({30: 10**6, 6: 350, 0: 350}, TODAY, ago(-7)),
        ({8: 100}, TODAY, None),
        ({400: 100, 3000: 1}, ago(400), None),
    ],
)
def test_the_finish_follows_from_the_last_week(muon_project, votes_by_age, last_day, finish):
    for age, votes in votes_by_age.items():
        muon_project.daily_votes.create(day=ago(age), votes=votes)
    days = votes_per_day(muon_project, TODAY)
    expected = forecast(days, 700, TODAY)
    assert (days[-1][0], expected and expected.finish) == (last_day, finish)
    assert 14 <= len(days) <= 90


def test_no_page_asks_more_of_the_database_as_the_project_grows(staff_client, credo_project, tmp_path):
    def grow(number):
        images = add_pictures(credo_project, 2)
        Voter(credo_project, f"volunteer{number}").answer_all("spot")
        give_tallies(credo_project, tmp_path, [(5 + number, 0, 0, 0)])
        freeze(credo_project, f"set{number}", dict.fromkeys(images, "spot"))
        for role in ("managers", "members"):
            add_person(credo_project, role, f"volunteer{number}")
        invite_members(credo_project)
        create_from_preset(f"other{number}", "muon")
        return images[1]

    image = grow(0)
    paths = [
        *("", "images/", "images/?category=spot&label_set=set0&name=png", f"images/{image.pk}/", "jobs/"),
        *("settings/", "settings/classes/", "settings/votes/?votes=9", "settings/people/", "settings/delete/"),
    ]

    def queries(address):
        with CaptureQueriesContext(connection) as captured:
            assert staff_client.get(address).status_code == 200
        return len(captured)

    addresses = ["/studio/", *(studio(credo_project, path) for path in paths)]
    before = {address: queries(address) for address in addresses}
    for number in (1, 2, 3):
        grow(number)
    assert {address: queries(address) for address in addresses} == before
    assert max(before.values()) <= 12
