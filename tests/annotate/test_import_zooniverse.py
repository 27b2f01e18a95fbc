import csv
from collections import Counter, defaultdict

import pytest
from django.core.management import CommandError

from annotate.models import Project
from annotate.projects import create_project
from jobs.models import Job
from people.models import Volunteer
from tests.annotate.exported import answer, classification, tallies, write_classifications
from tests.support import add_pictures, assert_consistent, crowdcut, png

A, B = {"#Filename": "a.png"}, {"#Filename": "photos/sub/b.png"}


@pytest.fixture
def project(make_project):
    return make_project({"a.png": png(0), "sub/b.png": png(1), "cat.png": png(2)})


@pytest.fixture
def run_import(tmp_path):
    def run_import(rows, *options, slug="pets", without=()):
        return crowdcut("import_votes", slug, write_classifications(tmp_path / "export.csv", rows, without), *options)

    return run_import


def test_votes_join_images_by_file_name_and_the_earliest_counts(project, run_import):
    kind = {"kind": "cat"}  # It fits an image too, but the same one for every subject.
    rows = [
        classification(3, "some-login", 11, "dog", fields=A | kind, minute=5),
        classification(2, "some-login", 11, "dog", fields=A, minute=1),
        classification(1, "some-login", 11, "![](https://example.org/cat.png) Cat\n", fields=A, minute=1),
        classification(4, "not-logged-in-1f", 12, "dog", fields=B | kind),
        classification(5, "other", 12, answer(None), fields=B),
        classification(6, "another", 12, "unknown answer label", fields=B),
    ]

    result = run_import(rows)

    assert [result[key] for key in ("counted", "repeats", "unanswered", "lost_answers")] == [2, 2, 1, 1]
    assert (result["image_key"], tallies(project)) == ("#Filename", {"a.png": "0,1", "sub/b.png": "0,0,1"})
    stored = repr([*Volunteer.objects.values(), *Job.objects.values(), *project.images.values()])
    assert not any(personal in stored for personal in ("some-login", "session-", "Browser"))
    assert_consistent(project)


def test_a_subject_id_in_an_images_metadata_joins_it(project, run_import):
    project.images.filter(name="a.png").update(metadata={"subject_id": "11"})

    run_import([classification(1, "v", 11, "cat", subject_ids="11.0")])

    assert tallies(project) == {"a.png": "0,1"}


def test_two_fields_that_name_different_images_must_be_chosen_between(project, run_import):
    rows = [classification(1, "v", 11, "cat", fields={"Image 1": "a.png", "#Image 2": "b.png"})]
    with pytest.raises(CommandError, match="--image-key: Image 1, #Image 2"):
        run_import(rows)
    with pytest.raises(CommandError, match="has a field 'Image 3'"):
        run_import(rows, "--image-key", "Image 3")

    run_import(rows, "--image-key", "image 2")

    assert tallies(project) == {"sub/b.png": "0,1"}


@pytest.mark.parametrize("without", [(), ("classification_id", "subject_ids")])
def test_a_later_export_adds_only_new_votes_although_logged_out_names_change(project, run_import, without):
    def export(name):
        return [classification(1, name, 11, "cat", fields=A), classification(2, "known", 11, "cat", fields=A)]

    run_import(export("not-logged-in-aa"), without=without)
    repeat, new = (classification(n, who, 11, "dog", fields=A) for n, who in [(3, "not-logged-in-bb"), (4, "new")])

    result = run_import([*export("not-logged-in-bb"), repeat, new], without=without)

    assert (result["counted"], result["repeats"], tallies(project)) == (1, 3, {"a.png": "0,2,1"})
    assert Volunteer.objects.count() == 3


def test_two_exports_joined_into_one_file_count_each_vote_once(project, run_import):
    result = run_import([classification(1, f"not-logged-in-{name}", 11, "cat", fields=A) for name in ("aa", "bb")])

    assert (result["counted"], result["repeats"]) == (1, 1)


def test_votes_that_were_skipped_arrive_once_their_image_has(project, run_import):
    rows = [
        classification(1, "v", 11, "cat", fields=A),
        classification(2, "v", 13, "cat", fields={"#Filename": "c.png"}),
    ]
    assert run_import(rows, "--skip-unknown")["unknown_images"] == ["c.png"]
    add_pictures(project, {"c.png": png(3)})

    assert run_import(rows)["counted"] == 1


def test_questions_are_listed_and_a_second_one_is_not_mixed_in_unasked(project, run_import):
    second = answer("dog", "T1", "What is behind it?")
    rows = [classification(1, "v", 11, "cat", second, fields=A), classification(2, "w", 11, second, fields=A)]
    with pytest.raises(CommandError, match=r"--question T1 --versions 28\.30: “What is behind it\?”.*2 answered"):
        run_import(rows)
    run_import(rows, "--question", "T0")
    with pytest.raises(CommandError, match=r"another question: workflow 7, question T0 .*--pool"):
        run_import(rows, "--question", "T1")

    result = run_import(rows, "--question", "T1", "--pool")

    assert (result["counted"], result["repeats"], result["pooled_with"]) == (1, 1, ["workflow 7, question T0"])


def test_versions_stay_text_and_those_worded_differently_must_be_chosen(project, run_import):
    rows = [
        classification(1, "v1", 11, "cat", fields=A),
        classification(2, "v2", 11, answer("dog", wording="Which is it not?"), fields=A, workflow_version="28.3"),
        classification(3, "v3", 11, "cat", fields=A, workflow_version="28.4"),
        classification(4, "v4", 11, answer(["cat", "dog"]), fields=A, workflow_version="29.1"),
    ]
    with pytest.raises(CommandError, match=r"--versions 28\.4,28\.30: “Cat or dog"):
        run_import(rows)
    with pytest.raises(CommandError, match=r"no version 28\.5"):
        run_import(rows, "--versions", "28.5")

    result = run_import(rows, "--versions", "28.30,28.4")

    assert (tallies(project), result["other_versions"]) == ({"a.png": "0,2"}, 2)
    assert "several answers" in result["skipped_versions"]["29.1"]


def test_a_survey_inside_a_combo_gives_a_vote_where_it_has_one_choice(project, run_import):
    def survey(*chosen):
        return {"task": "T9", "value": [{"task": "T0", "value": [{"choice": each, "answers": {}} for each in chosen]}]}

    chosen = [["CAT"], ["CAT", "DOG"], []]
    result = run_import([classification(n, f"v{n}", 11, survey(*each), fields=A) for n, each in enumerate(chosen)])

    assert (tallies(project), result["several_choices"], result["unanswered"]) == ({"a.png": "0,1"}, 1, 1)


def grid(*cells):
    return {"task": "T0", "taskType": "subjectGroupComparison", "value": list(cells)}


MEMBERS = {"#group_subject_ids": "21-22-23"}


def test_a_grid_gives_a_vote_per_cell(project, run_import):
    clicks = [grid({"index": 1, "subject": "22"}), grid(), {"task": "T0", "value": [2, 1]}]
    rows = [classification(n, f"v{n}", 99, each, fields=MEMBERS) for n, each in enumerate(clicks)]

    result = run_import(rows, "--create-missing")

    assert (result["clicked"], tallies(project)) == ("cat", {"21": "0,0,3", "22": "0,2,1", "23": "0,1,2"})


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (classification(1, "v", 99, grid({"index": 1, "subject": "22"})), "lacks #group_subject_ids"),
        (classification(1, "v", 99, grid({"index": 0, "subject": "22"}), fields=MEMBERS), "do not fit"),
        (classification(1, "v", 99, grid(3), fields=MEMBERS), "do not fit"),
        (classification(1, "v", 11, answer([{"x": 1, "y": 2, "tool": 0}])), "takes drawings"),
        (classification(1, "v", 11, {"task": "T0", "value": "cat", "task_label": "Describe it"}), "free text"),
        (
            classification(1, "v", 11, "cat", annotations='[{"task": "T0", "val'),
            "line 2: `annotations` is not the JSON",
        ),
        (classification(1, "v", 11, "cat", classification_id="2.96E+07"), "not a whole number"),
        (classification(1, "v", 11, "bird", fields=A), "question T0: 'bird' is not a class"),
        (classification(1, "v", 11, "cat"), "line 2: the project has no image '11'"),
    ],
)
def test_what_makes_no_votes_is_refused_with_the_reason(project, run_import, row, message):
    with pytest.raises(CommandError, match=message):
        run_import([row])

    assert tallies(project) == {}


def test_a_huge_cell_and_a_stray_byte_do_not_spoil_the_names_around_them(project, tmp_path):
    add_pictures(project, {"猫.png": png(3)})
    row = classification(1, "v", 11, "cat", fields={"file": "猫.png", "note": "x" * 200_000 + "STRAY"})
    path = write_classifications(tmp_path / "export.csv", [row])
    path.write_bytes(path.read_bytes().replace(b"STRAY", b"\xe9\x81"))

    crowdcut("import_votes", "pets", path)

    assert tallies(project) == {"猫.png": "0,1"}


def counted(slug):
    project = Project.objects.get(slug=slug)
    return Counter(
        (image, project.classes[label]) for image, label in project.votes.values_list("image__name", "label")
    )


@pytest.mark.parametrize(
    "sample", ["ztf-yes-no", "cats-many-tools", "mixed-workflows", "chicago-survey", "steller-watch"]
)
def test_real_exports_give_their_expected_counts(db, test_data, sample):
    folder, questions = test_data / "zooniverse" / sample, defaultdict(list)
    with (folder / "expected-counts.csv").open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            questions[row["workflow_id"], row["task"]].append(row)
    assert questions
    for (workflow, task), rows in questions.items():
        slug, classes = f"p{workflow}{task}", {row["answer"].strip() for row in rows}
        create_project(slug, kind="tag", classes=[*classes, "unused"], votes_needed=1)
        options = ["--workflow", workflow, "--question", task]
        if sample == "cats-many-tools":
            options += ["--versions", "36.23,37.34,49.45,50.46"]
        if sample == "steller-watch":
            options = ["--columns", "image=subject_ids,volunteer=user_name,label=val"]

        result = crowdcut("import_votes", slug, folder / "classifications.csv", "--create-missing", *options)

        assert counted(slug) == Counter(
            {(r["subject_id"], r["answer"].strip()): int(r["votes_first_per_user"]) for r in rows}
        )
        assert result["counted"] + result["repeats"] == sum(int(row["votes_all"]) for row in rows)


def test_real_versions_surveys_and_drawings(db, test_data):
    def run(slug, sample, *options):
        path = test_data / "zooniverse" / sample / "classifications.csv"
        return crowdcut("import_votes", slug, path, "--create-missing", *options)

    assert run("early", "cats-many-tools", "--versions", "36.23,37.34")["counted"] == 19
    assert run("late", "cats-many-tools", "--versions", "49.45,50.46")["counted"] == 91
    empty = run("empty", "chicago-survey", "--question", "T0", "--map", "NTHNGHR=", "--dry-run")
    assert (empty["dropped"], empty["several_choices"]) == (756, 14)
    with pytest.raises(CommandError, match="takes drawings"):
        run("drawn", "cats-drawing-only")


def test_pixels_attach_to_subjects_that_were_recorded_by_their_id(db, run_import, tmp_path):
    def rows(*subjects, start=0):
        return [
            classification(start + n, f"v{start}", n, ["cat", "dog"][n % 2], fields={"image_name": f"f{n}.png"})
            for n in subjects
        ]

    run_import(rows(11, 12, 13), "--create-missing", slug="fresh")
    (tmp_path / "photos/deep").mkdir(parents=True)
    for seed, name in enumerate(["f11.png", "deep/f12.png", "f14.png"]):
        (tmp_path / "photos" / name).write_bytes(png(seed))

    results = [crowdcut("import_images", "fresh", tmp_path / "photos", *dry) for dry in (["--dry-run"], [])]
    later = run_import(rows(11, 12, 13) + rows(11, 13, 14, start=20), "--create-missing", slug="fresh")

    project = Project.objects.get()
    assert [result["without_pixels"] for result in results] == [1, 1]
    assert (later["counted"], later["new_images"]) == (3, 0)
    assert dict(project.images.values_list("name", "counted")) == {
        "f11.png": 2,
        "deep/f12.png": 1,
        "13": 2,
        "f14.png": 1,
    }
    assert project.images.get(name="f11.png").metadata == {"subject_id": "11", "file_in_votes": "f11.png"}
    assert_consistent(project)
