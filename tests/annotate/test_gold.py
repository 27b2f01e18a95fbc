import random

import pytest

from annotate import gold
from annotate.models import GoldAnswer, Task
from files.errors import InputError
from tests.support import assert_consistent
from tests.voting import Voter, image_ids


@pytest.fixture
def always_gold(monkeypatch):
    monkeypatch.setattr(gold, "SCHEDULE", ((float("inf"), 1),))


def make_gold(project, count):
    chosen = list(project.images.values_list("pk", flat=True)[:count])
    gold.set_gold(project, dict.fromkeys(chosen, (1,)))
    return chosen


def test_gold_looks_like_any_task_gives_feedback_and_enters_no_tally(make_project, always_gold):
    project = make_project(12, grid=(2, 2))
    golden = make_gold(project, 3)
    voter = Voter(project, "v1")
    task = voter.next()
    (position,) = [place for place, image in enumerate(image_ids(task)) if image in golden]

    reply = voter.answer(task, "cat")

    assert (set(task), len(task["images"])) == ({"id", "images"}, 4)
    assert reply["feedback"] == [{"index": position, "label": "dog", "correct": False}]
    assert voter.answer(task, "dog")["feedback"] == reply["feedback"]
    voter.answer_all()
    assert set(project.images.filter(counted=0).values_list("pk", flat=True)) == set(golden)
    assert_consistent(project)


def test_beginners_get_more_gold_and_it_ends_with_the_work(make_project):
    random.seed(1)
    project = make_project(160, votes=1)
    make_gold(project, 40)

    tasks = Voter(project, "v1").answer_all()

    is_gold = [bool(task.gold) for task in Task.objects.order_by("pk")]
    assert len(tasks) - sum(is_gold) == 120
    assert sum(is_gold[:30]) / 30 > 2 * sum(is_gold[30:]) / len(is_gold[30:]) > 0


def test_an_answer_to_gold_stands_when_its_grid_is_undone(make_project, always_gold):
    project = make_project(12, grid=(2, 2))
    make_gold(project, 3)
    voter = Voter(project, "v1")
    task = voter.next()
    voter.answer(task, "cat")

    reply = voter.answer(voter.ask("undo", task=task["id"])["task"], "dog")

    assert (reply["counted"], reply["votes"], "feedback" in reply) == (3, 4, False)
    assert [answer.correct for answer in GoldAnswer.objects.all()] == [False]


def test_an_answer_to_a_single_gold_image_cannot_be_undone(make_project, always_gold):
    project = make_project(3)
    make_gold(project, 1)
    voter = Voter(project, "v1")
    task = voter.next()
    voter.answer(task)

    assert voter.post("undo", task=task["id"]).status_code == 409


def test_gold_cannot_take_all_the_work_and_returns_to_the_queue_when_dropped(make_project, monkeypatch):
    monkeypatch.setattr(gold, "SCHEDULE", ((float("inf"), 0),))
    project = make_project(4)
    with pytest.raises(InputError, match="Every open image would be gold"):
        make_gold(project, 4)
    make_gold(project, 2)
    voter = Voter(project, "v1")
    voter.answer_all()

    gold.set_gold(project, {})

    assert len(voter.answer_all()) == 2


def test_former_gold_goes_only_to_those_who_were_not_told_its_class(make_project, always_gold):
    project = make_project(2)
    make_gold(project, 1)
    told = Voter(project, "v1")
    assert "feedback" in told.ask("answers", task=(task := told.next())["id"], labels=["cat"])
    project.tasks.filter(state="held").delete()

    gold.set_gold(project, {})

    assert task["images"] not in [answered["images"] for answered in told.answer_all()]
    assert len(Voter(project, "v2").answer_all()) == 2
