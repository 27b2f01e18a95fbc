"""The rules for votes, under any order of events."""

import random
from collections import Counter

import pytest
from django.db import connection

from annotate.answers import answer, undo
from annotate.exclusion import set_excluded
from annotate.handout import next_tasks
from annotate.importers.images import insert_images
from annotate.ledger import open_ledger
from annotate.merging import merge_guest
from annotate.models import Vote
from annotate.progress import progress_of
from annotate.votes_needed import change_votes_needed, effect_of
from files.errors import ConflictError
from jobs.running import run
from people.models import Volunteer
from tests.support import add_pictures, assert_consistent
from tests.voting import Voter, let_leases_run_out


def new_volunteer():
    return Volunteer.objects.create(kind=Volunteer.Kind.GUEST)


def reply(project, volunteer, task, **options):
    return answer(project, volunteer, task_id=task.pk, labels=["cat"] * len(task.image_ids), **options)


def work_until_done(project, volunteer):
    handout = next_tasks(project, volunteer)
    while handout.tasks:
        handout = reply(project, volunteer, handout.tasks[0])


@pytest.mark.parametrize("seed", range(12))
def test_whatever_happens_every_image_ends_with_exactly_its_votes(make_project, seed):
    chance = random.Random(seed)
    project = make_project(14, votes=3, grid=(2, 2) if seed % 3 else None)
    crowd = [new_volunteer() for _ in range(6)]
    seen = {volunteer: {} for volunteer in crowd}
    for _ in range(70):
        volunteer = chance.choice(crowd)
        event = chance.choices(["ask", "answer", "undo", "lapse", "merge", "add", "doubt"], [8, 14, 4, 2, 0.5, 0.5, 1])[
            0
        ]
        tasks, ahead = list(seen[volunteer].values())[-3:], chance.random() < 0.5
        if event == "ask" or not tasks:
            voted = set(volunteer.votes.filter(standing=True).values_list("image", flat=True))
            handed = next_tasks(project, volunteer, ahead=ahead).tasks
            fresh = [image for task in handed if task.pk not in seen[volunteer] for image in task.image_ids]
            assert voted.isdisjoint(fresh)
        elif event == "answer":
            handed = reply(project, volunteer, chance.choice(tasks), ahead=ahead).tasks
        elif event == "undo":
            try:
                handed = undo(project, volunteer, task_id=chance.choice(tasks).pk, ahead=ahead).tasks
            except ConflictError:
                handed = []
        else:
            handed = []
            if event == "lapse":
                let_leases_run_out()
            elif event == "add":
                add_pictures(project, 3)
            elif event == "doubt":
                set_excluded(project, volunteer, chance.random() < 0.7)
            elif len(crowd) > 3:
                crowd.remove(volunteer)
                merge_guest(volunteer, chance.choice(crowd))
        seen[volunteer] |= {task.pk: task for task in handed}
        held = project.tasks.filter(state="held", participation__volunteer=volunteer)
        images = [image for task in held for image in task.image_ids]
        assert (len(held) <= 2, len(images)) == (True, len(set(images)))
    assert_consistent(project)

    # No image may be lost behind the cursors of the people who are there.
    for volunteer in crowd:
        set_excluded(project, volunteer, False)
    for _ in range(2):
        let_leases_run_out()
        for volunteer in crowd:
            work_until_done(project, volunteer)

    counted = Counter(project.votes.filter(status=Vote.Status.COUNTED).values_list("image", flat=True))
    assert counted == dict.fromkeys(project.images.values_list("pk", flat=True), 3)
    assert project.daily_votes.get().votes == project.votes.filter(standing=True).count()
    assert_consistent(project)


def test_raising_the_number_of_votes_reopens_images_and_lowering_it_retires_them(make_project):
    project, first, second = make_project(5, votes=1), new_volunteer(), new_volunteer()
    work_until_done(project, first)
    assert effect_of(project, 2) == {"reopen": 5, "retire": 0}

    run(change_votes_needed(project, 2, background=False))

    assert next_tasks(project, first).tasks == []
    reply(project, second, next_tasks(project, second).tasks[0])
    assert effect_of(project, 1) == {"reopen": 0, "retire": 4}
    run(change_votes_needed(project, 1, background=False))
    assert (progress_of(project).retired, progress_of(project).percent) == (5, 100)
    assert_consistent(project)


def steps_of_a_cycle(project, volunteer):
    """Count SQLite's virtual-machine steps, which grow with every row that a query visits."""
    task = next_tasks(project, volunteer).tasks[0]
    steps = []
    connection.connection.set_progress_handler(lambda: steps.append(1), 10)
    reply(project, volunteer, task)
    connection.connection.set_progress_handler(None, 0)
    return len(steps)


@pytest.mark.skipif(connection.vendor != "sqlite", reason="counts SQLite's steps")
def test_a_cycle_costs_no_more_in_a_large_project_or_after_a_long_history(make_project):
    project, veteran = make_project(200, votes=10, grid=(6, 6)), new_volunteer()
    small = steps_of_a_cycle(project, veteran)
    with open_ledger(project) as ledger:
        insert_images(ledger, [(f"more-{number}", "file", "", 1, 1, "{}") for number in range(10_000)])
    for _ in range(100):
        reply(project, veteran, next_tasks(project, veteran).tasks[0])

    assert steps_of_a_cycle(project, veteran) < 1.2 * small
    assert steps_of_a_cycle(project, new_volunteer()) < 1.2 * small


def test_a_grid_takes_a_fixed_number_of_queries(muon_project, django_assert_max_num_queries):
    add_pictures(muon_project, 120)
    voter = Voter(muon_project, "v1")
    task = voter.next()

    with django_assert_max_num_queries(22):
        voter.answer(task, "muon")
