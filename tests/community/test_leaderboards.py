from datetime import timedelta

import pytest
from django.db.models import F

from annotate.answers import undo
from annotate.gold import set_gold
from annotate.merging import merge_guest
from annotate.models import Vote
from community import leaderboards, scores
from community.models import Score, Scoring
from jobs.database import write_transaction
from jobs.models import Job
from jobs.running import run
from jobs.services import claim_job
from people.accounts import delete_account
from people.models import Team, User, Volunteer
from tests.community.cast import client_of, person, pets, truth, work

pytestmark = pytest.mark.django_db

# 16 right answers, where a shuffle gets 10 with a standard deviation of 1.55.
PERFECT = 45


def places(client, query="", table="people"):
    board = client.get(f"/leaderboards/?{query}").context["board"]
    return [(place.rank, place.name, place.points) for place in getattr(board, table)]


def stored():
    return {(row.volunteer_id, row.project_id, row.week): round(row.excess, 6) for row in Score.objects.all()}


@pytest.fixture
def pair():
    project, volunteers = pets(), [person("one"), person("two")]
    for volunteer in volunteers:
        work(project, volunteer)
    return project, *volunteers


def test_a_small_sites_board_is_current_at_once_and_equal_points_share_a_place(client):
    project = pets()
    work(project, person("one"))
    assert places(client) == []

    work(project, person("two"))

    assert places(client) == [(1, "one", PERFECT), (1, "two", PERFECT)]
    assert not Job.objects.filter(scope="community").exists()


def test_always_giving_the_commonest_answer_earns_nothing(client, pair):
    work(pair[0], person("blind"), lambda image: "dog")

    assert [name for _, name, _ in places(client)] == ["one", "two"]


def test_gold_scores_a_volunteer_who_is_alone(client, monkeypatch):
    monkeypatch.setattr("annotate.gold.SCHEDULE", ((float("inf"), 1),))
    project = pets(images=64)
    set_gold(
        project, {image.pk: [project.classes.index(truth(image.pk))] for image in project.images.order_by("pk")[:16]}
    )

    work(project, person("one"))

    assert places(client) == [(1, "one", PERFECT)]


def test_last_weeks_answers_count_only_overall(client, pair):
    Vote.objects.filter(volunteer=pair[1]).update(created_at=F("created_at") - timedelta(days=7))

    assert places(client) == [(1, "two", PERFECT)]
    assert places(client, "period=overall") == [(1, "one", PERFECT), (1, "two", PERFECT)]


def test_a_private_projects_points_stay_on_its_own_board(client, pair):
    project, one, two = pair
    project.private = True
    project.save()
    project.members.add(one.user)

    assert places(client) == places(client_of(one)) == []
    assert len(places(client_of(one), "project=pets")) == 2
    assert client_of(two).get("/leaderboards/?project=pets").status_code == 404


def test_guests_imported_simulated_and_deleted_volunteers_are_not_named(client, pair):
    project, _, two = pair
    for kind in ("guest", "imported", "simulated"):
        work(project, Volunteer.objects.create(kind=kind, name=f"{kind}-name"))
    assert len(places(client)) == 2

    delete_account(two.user)

    assert places(client) == [(1, "one", PERFECT)]


def test_a_guests_points_follow_them_into_an_account(client, pair):
    guest = Volunteer.objects.create(kind="guest")
    work(pair[0], guest)
    assert len(places(client)) == 2

    merge_guest(guest, person("three"))

    assert (1, "three", PERFECT) in places(client)


def test_a_team_has_its_members_points(client, pair):
    User.objects.update(team=Team.objects.create(name="Owls", coordinator=pair[1].user))

    assert places(client, table="teams") == [(1, "Owls", 2 * PERFECT)]


def test_a_volunteer_below_the_shown_places_still_sees_their_own(client, pair, monkeypatch):
    monkeypatch.setattr(leaderboards, "SHOWN_PLACES", 1)

    assert len(places(client)) == 1
    assert places(client_of(pair[2]))[-1] == (1, "two", PERFECT)


def test_following_new_answers_and_undos_gives_the_same_scores_as_starting_afresh(pair):
    other, late = pets("other"), person("late")
    for name in ("three", "four"):
        work(other, person(name))
    scores.refresh(write_transaction)

    last = work(other, late, lambda image: "cat" if image % 3 else "dog", tasks=3)
    assert scores.refresh(write_transaction) == 3
    before_undo = stored()
    undo(other, late, task_id=last.pk)
    assert scores.refresh(write_transaction) == 3
    followed = stored()

    Scoring.objects.all().delete()
    assert scores.refresh(write_transaction) == 5
    assert stored() == followed != before_undo


def test_a_large_site_queues_one_job_and_shows_its_result(client, pair, monkeypatch):
    monkeypatch.setattr(scores, "SMALL_SITE_VOTES", 10)
    assert places(client) == []
    assert "Points are being counted" in client.get("/leaderboards/").text

    run(claim_job(Job.objects.get(scope="community").pk))

    assert len(places(client)) == 2
