"""The rules for votes, under any order of events."""

import random
from collections import Counter
from contextlib import suppress

import pytest

from aggregate.refitting import refit
from annotate.answers import answer, undo
from annotate.exclusion import set_excluded
from annotate.handout import next_tasks
from annotate.merging import merge_guest
from annotate.models import Vote
from annotate.progress import progress_of
from annotate.retirement import change_rule
from annotate.votes_needed import change_votes_needed, effect_of
from files.errors import ConflictError
from jobs.running import run
from jobs.services import create_job
from people.models import Volunteer
from tests.support import add_pictures, assert_consistent
from tests.voting import let_leases_run_out


def new_volunteer():
    return Volunteer.objects.create(kind=Volunteer.Kind.GUEST)


def reply(project, volunteer, task, chance=None, **options):
    labels = (
        chance.choices(["cat", "dog", None], [15, 4, 1], k=len(task.image_ids))
        if chance
        else ["cat"] * len(task.image_ids)
    )
    return answer(project, volunteer, task_id=task.pk, labels=labels, **options)


def work_until_done(project, volunteer, chance=None):
    handout = next_tasks(project, volunteer)
    while handout.tasks:
        handout = reply(project, volunteer, handout.tasks[0], chance)


def staff_event(project, event, chance):
    if event == "refit":
        retired = set(project.images.filter(retired=True))
        run(create_job(refit, {"project_id": project.pk}, title="Refit", scope=project.scope, background=False))
        assert retired <= set(project.images.filter(retired=True))
    elif event == "number":
        run(change_votes_needed(project, chance.randint(4, 7), background=False))
    else:
        rule = chance.choice(["adaptive", "adaptive", "fixed"])
        run(change_rule(project, rule, cutoff=chance.choice([{}, {"dog": 30}]), background=False))
    assert_consistent(project)


def random_events(project, crowd, chance, *, steps, **more):
    """Ends with everybody working until there is nothing left for them."""
    events = {"ask": 8, "answer": 14, "undo": 4, "lapse": 2, "merge": 0.5, "add": 0.5, "doubt": 1, **more}
    seen, fewest = {volunteer: {} for volunteer in crowd}, len(crowd) - 3
    for _ in range(steps):
        volunteer = chance.choice(crowd)
        event = chance.choices(list(events), events.values())[0]
        tasks, ahead, handed = list(seen[volunteer].values())[-3:], chance.random() < 0.5, []
        if event in more:
            staff_event(project, event, chance)
        elif event == "ask" or not tasks:
            voted = set(volunteer.votes.filter(standing=True).values_list("image", flat=True))
            handed = next_tasks(project, volunteer, ahead=ahead).tasks
            fresh = [image for task in handed if task.pk not in seen[volunteer] for image in task.image_ids]
            assert voted.isdisjoint(fresh)
        elif event == "answer":
            handed = reply(project, volunteer, chance.choice(tasks), chance, ahead=ahead).tasks
        elif event == "undo":
            with suppress(ConflictError):
                handed = undo(project, volunteer, task_id=chance.choice(tasks).pk, ahead=ahead).tasks
        elif event == "lapse":
            let_leases_run_out()
        elif event == "add":
            add_pictures(project, 3)
        elif event == "doubt":
            set_excluded(project, volunteer, chance.random() < 0.7)
        elif len(crowd) > fewest:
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
            work_until_done(project, volunteer, chance)
    assert project.daily_votes.get().votes == project.votes.filter(standing=True).count()
    assert_consistent(project)


@pytest.mark.parametrize("seed", range(12))
def test_whatever_happens_every_image_ends_with_exactly_its_votes(make_project, seed):
    project = make_project(14, votes=3, grid=(2, 2) if seed % 3 else None)

    random_events(project, [new_volunteer() for _ in range(6)], random.Random(seed), steps=70)

    counted = Counter(project.votes.filter(status=Vote.Status.COUNTED).values_list("image", flat=True))
    assert counted == dict.fromkeys(project.images.values_list("pk", flat=True), 3)


@pytest.mark.parametrize("seed", range(6))
def test_whatever_happens_every_image_of_an_adaptive_project_retires(make_project, seed):
    project = make_project(10, votes=7, grid=(2, 2) if seed % 3 else None, retirement="adaptive")
    crowd = [new_volunteer() for _ in range(10)]

    random_events(project, crowd, random.Random(seed), steps=90, refit=2, number=0.7, rule=0.7)

    assert not project.images.exclude(retired=True, counted__range=(3, 7)).exists()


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
