"""An order from a model changes which images come next, and nothing else about the queue."""

import random
from collections import Counter

import pytest
from django.db import connection

from annotate import ordering
from annotate.answers import answer
from annotate.gold import set_gold
from annotate.handout import next_tasks
from annotate.importers.images import insert_images
from annotate.ledger import open_ledger
from annotate.merging import merge_guest
from annotate.models import Vote
from tests.annotate.test_cycle_cost import steps_of_a_cycle
from tests.annotate.test_queue import new_volunteer, reply, work_until_done
from tests.support import add_pictures, assert_consistent
from tests.voting import let_leases_run_out


def ids(project):
    return list(project.images.order_by("pk").values_list("pk", flat=True))


def put_first(project, image_ids):
    return ordering.put_first(project, [(image, "unsure") for image in image_ids], round=1)


def grids_of(project, volunteer, count):
    grids, task = [], next_tasks(project, volunteer).tasks[0]
    for _ in range(count):
        grids.append(set(task.leased_ids))
        task = reply(project, volunteer, task).tasks[0]
    return grids


def test_everyone_gets_the_started_images_and_then_the_same_grids(make_project):
    project, first = make_project(40, votes=3, grid=(2, 2)), new_volunteer()
    started = next_tasks(project, first).tasks[0].image_ids
    order = [image for image in ids(project) if image not in started][::-1][:16]

    assert put_first(project, [*started, *order]) == 16

    expected = [set(started), set(order[:4]), set(order[4:8])]
    assert [grids_of(project, volunteer, 3) for volunteer in (first, new_volunteer(), new_volunteer())] == [
        expected
    ] * 3
    assert set(ordering.served(project).values_list("image", flat=True)) == set(order[:12])


def test_images_that_a_guest_started_stay_first_after_they_sign_in(make_project):
    project, guest = make_project(12, votes=3), new_volunteer()
    started = grids_of(project, guest, 3)
    merge_guest(guest, new_volunteer())

    put_first(project, ids(project))

    later = grids_of(project, new_volunteer(), 4)
    assert all(grid in later for grid in started)


def test_why_a_guests_images_were_served_stays_on_record_after_they_sign_in(make_project):
    project, guest = make_project(8, votes=1), new_volunteer()
    put_first(project, ids(project))
    grids_of(project, guest, 3)
    merge_guest(guest, new_volunteer())

    ordering.withdraw(project)

    assert sorted(ordering.served(project).values_list("image", flat=True)) == ids(project)[:4]  # One was held.


def test_gold_mixes_no_more_than_one_grid_where_two_runs_meet(make_project):
    project = make_project(130, votes=5, grid=(2, 3))
    images = ids(project)
    set_gold(project, dict.fromkeys(images[120:], (0,)))
    put_first(project, images[:120])
    random.seed(0)

    grids = grids_of(project, new_volunteer(), 18)

    assert any(len(grid) < 6 for grid in grids)
    assert sum(min(grid) <= images[59] < max(grid) for grid in grids) <= 1


def test_a_new_order_replaces_the_last_and_withdrawing_keeps_only_what_was_served(make_project):
    project, volunteer = make_project(150, votes=2), new_volunteer()
    images = ids(project)
    put_first(project, images)
    grids_of(project, volunteer, 1)

    assert put_first(project, images[:1:-1][:120]) == 120

    assert grids_of(project, volunteer, 3) == [{images[1]}, {images[-1]}, {images[-2]}]
    assert (ordering.served(project).count(), ordering.waiting(project).count()) == (5, 117)
    ordering.withdraw(project)
    assert project.placings.count() == 5
    lane = list(ordering.unreached(project).order_by("rank").values_list("pk", flat=True))
    assert len(lane) == 145
    assert lane[:10] != sorted(lane[:10], reverse=True)


@pytest.mark.parametrize("seed", range(4))
def test_however_often_the_order_changes_every_image_ends_with_exactly_its_votes(make_project, seed):
    chance = random.Random(seed)
    project, crowd = make_project(40, votes=3, grid=(2, 2)), [new_volunteer() for _ in range(3)]
    for event in chance.choices(["answer", "order", "withdraw", "lapse", "add"], [10, 5, 1, 1, 1], k=40):
        if event == "answer":
            for task in next_tasks(project, volunteer := chance.choice(crowd), ahead=True).tasks[:1]:
                answer(project, volunteer, task_id=task.pk, labels=["cat"] * len(task.image_ids))
        elif event == "order":
            put_first(project, chance.sample(ids(project), chance.randrange(40)))
        elif event == "withdraw":
            ordering.withdraw(project)
        elif event == "lapse":
            let_leases_run_out()
        else:
            add_pictures(project, 2)
    for volunteer in crowd:
        work_until_done(project, volunteer)

    counted = Counter(project.votes.filter(status=Vote.Status.COUNTED).values_list("image", flat=True))
    assert counted == dict.fromkeys(ids(project), 3)
    assert_consistent(project)


@pytest.mark.skipif(connection.vendor != "sqlite", reason="counts SQLite's steps")
def test_a_cycle_costs_no_more_in_a_long_order_or_after_many(make_project):
    project, veteran = make_project(200, votes=10, grid=(6, 6)), new_volunteer()
    unordered = steps_of_a_cycle(project, veteran)
    with open_ledger(project) as ledger:
        insert_images(ledger, [(f"more-{number}", "file", "", 1, 1, "{}") for number in range(6000)])
    for seed in range(3):
        put_first(project, random.Random(seed).sample(ids(project), 3000))
        grids_of(project, veteran, 15)

    assert steps_of_a_cycle(project, veteran) < 1.2 * unordered
    assert steps_of_a_cycle(project, new_volunteer()) < 1.2 * unordered
