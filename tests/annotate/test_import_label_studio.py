import json

import pytest
from django.core.management import CommandError

from people.models import Volunteer
from tests.annotate.exported import annotation, choices, tallies, task
from tests.support import assert_consistent, crowdcut, png, write

CAT, DOG = choices("Cat"), choices("Dog")
BOX = {"from_name": "box", "type": "rectanglelabels", "value": {"x": 1, "y": 2, "rectanglelabels": ["Cat"]}}


@pytest.fixture
def project(make_project):
    return make_project({"a.png": png(0), "sub/b c.png": png(1), "one/same.png": png(2), "two/same.png": png(3)})


@pytest.fixture
def run_import(tmp_path):
    def run_import(tasks, *options, slug="pets"):
        text = tasks if isinstance(tasks, str) else json.dumps(tasks, indent=1)
        return crowdcut("import_votes", slug, write(tmp_path / "export.json", text), *options)

    return run_import


def test_annotators_become_volunteers_and_skipped_tasks_are_counted(project, run_import):
    known = {"id": 1, "email": "one@example.org"}
    answered = [annotation(1, CAT), annotation(known, DOG), annotation("two@example.org", DOG)]
    tasks = [task("a.png", *answered, annotation(3, CAT, was_cancelled=True), annotation(4)), task("elsewhere.png")]

    first, second = run_import(tasks), run_import(tasks)

    assert [first[key] for key in ("counted", "repeats", "cancelled", "unanswered")] == [2, 1, 1, 1]
    assert (second["counted"], tallies(project)) == (0, {"a.png": "0,1,1"})
    assert "example.org" not in repr(list(Volunteer.objects.values()))
    assert_consistent(project)


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("/data/upload/3/9f3a61bc-a.png", "a.png"),
        ("/data/upload/3-9f3a61bc-a.png", "a.png"),
        ("/data/upload/3/9f3a61bc-b_c.png", "sub/b c.png"),
        ("/data/local-files/?d=pictures/sub/b%20c.png", "sub/b c.png"),
        ("https://example.org/sets/two/same.png?Expires=1&Signature=x", "two/same.png"),
        ("s3://bucket/elsewhere/a.png", "a.png"),
        ("/data/upload/3/b%20c.png", "sub/b c.png"),
    ],
)
def test_an_image_is_found_however_label_studio_served_it(project, run_import, address, name):
    run_import([task(address, annotation(1, CAT), source="camera 2")])

    assert tallies(project) == {name: "0,1"}


def test_several_controls_are_listed_as_questions(db, run_import):
    tasks = [
        task(
            "/data/upload/3/9f3a61bc-a.png",
            annotation(1, CAT, BOX, choices("Yes", control="sharp")),
            annotation(2, DOG),
        )
    ]
    with pytest.raises(
        CommandError, match=r"(?s)--question animal: \(single answer; 2 answered.*box: \(drawing.*sharp"
    ):
        run_import(tasks, "--create-missing", slug="fresh")

    result = run_import(tasks, "--create-missing", "--question", "animal", slug="fresh")

    assert (result["counted"], result["image_key"]) == (2, "image")
    assert crowdcut("make_labels", "fresh", "all", "--agree", "Cat=50")["counts"]["Cat"] == 1


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        ([task("a.png", annotation(1, CAT), annotation(2, choices("Cat", "Dog")))], "several answers at once"),
        ([task("a.png", annotation(1, BOX))], "takes drawings"),
        ([task("a.png", annotation(1, choices("Cat", x=1, y=2)))], "takes drawings"),
        ([task("/data/upload/3/9f3a61bc-same.png", annotation(1, CAT))], "task 1: 'same.png' fits several images"),
        ([task(f"s3://bucket/{folder}/a.png", annotation(1, CAT)) for folder in "xy"], "both fit one image"),
        ([task("/data/local-files/?d=other/b%20c.png", annotation(1, CAT))], "has no image 'other/b c.png'"),
        ([{"image": "a.png", "animal": "Cat", "annotator": 1}], "not JSON-MIN"),
        (json.dumps([task("a.png", annotation(1, CAT))] * 2)[:-20], "task 2: the JSON is broken or cut off"),
        ([], "holds no answers"),
    ],
)
def test_what_makes_no_votes_is_refused_with_the_reason(project, run_import, tasks, message):
    with pytest.raises(CommandError, match=message):
        run_import(tasks)

    assert tallies(project) == {}


def test_paths_that_start_differently_match_only_if_their_last_folders_agree(make_project, run_import):
    project = make_project({"run/night-1/0001.png": png(0)})
    tasks = [task(f"/data/local-files/?d=set/night-{n}/0001.png", annotation(n, CAT)) for n in (1, 2)]

    result = run_import(tasks, "--skip-unknown")

    assert (result["skipped"], tallies(project)) == (1, {"run/night-1/0001.png": "0,1"})
