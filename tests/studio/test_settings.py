"""Changing a project that is under way."""

import numpy as np
import pytest
from django.test import Client

from aggregate.cutoffs import cutoff_rule
from aggregate.cutoffs import freeze as freeze_rule
from aggregate.editing import edit_project
from annotate.models import Project
from community.guides import guide_of
from files.errors import InputError
from jobs.services import create_job
from mlrun.core.metrics import score
from mlrun.plan import choose_classes, make_plan
from mlrun.services import start_training
from tests.mlrun.shapes import add_shapes, freeze
from tests.studio.running import fresh, give_tallies, studio, work_off_jobs
from tests.support import add_pictures, assert_consistent
from tests.voting import Voter

CLASSES = ["spot", "track", "worm", "artefact"]


def form_on(client: Client, address):
    """What a browser would send if nothing were changed."""
    data = {}
    for field in client.get(address).context["form"]:
        if field.value() not in (None, False):
            data[field.html_name] = field.value()
        if field.field.show_hidden_initial:
            data[field.html_initial_name] = field.value()
    return data


def test_an_old_page_saves_only_what_was_changed_on_it(staff_client, muon_project):
    address = studio(muon_project, "settings/")
    old_page = form_on(staff_client, address)
    Project.objects.update(title="Newer", private=True, status="paused", votes_needed=3)

    staff_client.post(address, {**old_page, "question": "Rings?", "stretch": "on", "rows": 4})

    project = fresh(muon_project)
    assert (project.question, project.stretch, project.rows, project.columns) == ("Rings?", True, 4, 6)
    assert (project.title, project.private, project.status, project.votes_needed) == ("Newer", True, "paused", 3)
    assert "cannot be open to guests" in staff_client.post(address, {**old_page, "guests": "on"}).text


def test_a_new_grid_shape_reaches_a_volunteer_who_holds_a_task(muon_project):
    add_pictures(muon_project, 8)
    voter = Voter(muon_project, "volunteer")
    held = voter.next()
    edit_project(muon_project, grid=(2, 2))
    assert len(voter.next()["images"]) == 4
    assert voter.answer(held, "muon")["counted"] == 8
    assert_consistent(muon_project)


def test_classes_are_reworded_added_and_grouped_on_their_page(staff_client, credo_project):
    add_pictures(credo_project, 1)
    Voter(credo_project, "volunteer").answer_all("track")
    address = studio(credo_project, "settings/classes/")
    page = form_on(staff_client, address)

    assert "cannot be removed" in staff_client.post(address, {**page, "class_3": ""}).text
    staff_client.post(
        address, {**page, "class_1": "line", "new_classes": "blob", "group_1": "long", "members_1": [1, 2]}
    )

    project = fresh(credo_project)
    assert project.classes == ["spot", "line", "worm", "artefact", "blob"]
    assert project.groups == {"signal": [0, 1, 2], "long": [1, 2]}
    assert ",line," in staff_client.get("/api/v1/projects/hits/votes.csv").getvalue().decode()
    assert "changed the classes meanwhile" in staff_client.post(address, page).text


@pytest.mark.parametrize("holder", ["vote", "tally", "label"])
@pytest.mark.parametrize(
    "classes", [CLASSES[:3], ["track", "spot", *CLASSES[2:]], ["new", *CLASSES], [*CLASSES[1:], "x"]]
)
def test_classes_stay_in_place_once_anything_refers_to_them(credo_project, tmp_path, holder, classes):
    (image,) = add_pictures(credo_project, 1)
    if holder == "vote":
        Voter(credo_project, "volunteer").answer_all("spot")
    elif holder == "tally":
        give_tallies(credo_project, tmp_path, [(1, 0, 0, 0)])
    else:
        freeze(credo_project, "expert", {image: "spot"})
    with pytest.raises(InputError, match="cannot be removed or reordered"):
        edit_project(credo_project, classes=classes, title="Changed")
    assert (fresh(credo_project).classes, fresh(credo_project).title) == (CLASSES, "hits")


def test_groups_and_the_guide_follow_classes_that_move_before_the_first_vote(credo_project):
    texts = {entry.title: str(entry.text) for entry in guide_of(credo_project).classes}
    Project.objects.update(protected={"members": [2], "percent": 20})
    edit_project(credo_project, classes=["artefact", "worm", "spot"])
    assert credo_project.protected == {"members": [1], "percent": 20}
    assert credo_project.groups == {"signal": [1, 2]}
    assert [entry.text for entry in guide_of(credo_project).classes] == [texts[name] for name in credo_project.classes]


def test_label_sets_and_runs_take_the_new_names(staff_client, credo_project, tmp_path):
    images = list(add_shapes(credo_project, {"spot": 10, "artefact": 10}))
    for number, image in enumerate(images):
        credo_project.images.filter(pk=image.pk).update(name=f"{number}.png")
    give_tallies(credo_project, tmp_path, [(5, 0, 0, 0)] * 10 + [(0, 0, 0, 5)] * 10)
    signal = freeze_rule(cutoff_rule(credo_project, 80, 0, positive="signal"), "signal")
    spots = freeze_rule(cutoff_rule(credo_project, 80, 0, positive="spot"), "spots")
    run = start_training(signal)
    run.result = {**score(np.array([0, 1]), np.eye(2), run.classes), "split": make_plan(run).split}
    run.mistakes = {"held_out": [{"label": "signal", "predicted": "artefact"}]}
    run.save()

    edit_project(credo_project, classes=["dot", "track", "worm", "noise"], groups={"hit": ["dot", "track", "worm"]})

    for row in (signal, spots, run):
        row.refresh_from_db()
    assert (signal.counts_by_class, spots.classes) == ({"hit": 10, "noise": 10}, ["dot", "not-dot"])
    assert choose_classes(signal, None)[1] == run.positive == "hit"
    assert run.classes == list(run.result["recall"]) == list(run.result["split"]["training"]) == ["hit", "noise"]
    assert run.mistakes == {"held_out": [{"label": "hit", "predicted": "noise"}]}
    with pytest.raises(InputError, match="uses “hit” for other classes"):
        edit_project(credo_project, groups={"hit": ["dot", "track"]})


def test_classes_wait_for_a_job_that_is_using_them(credo_project):
    create_job("tests", {}, title="Import votes", scope=credo_project.scope, background=False)
    edit_project(credo_project, title="Fine")
    with pytest.raises(InputError, match="Import votes"):
        edit_project(credo_project, classes=[*CLASSES, "blob"])


@pytest.mark.parametrize(
    ("votes", "forecast", "retired"), [(11, "2 retired images would reopen", 1), (4, "1 image would retire", 4)]
)
def test_the_page_says_what_a_new_number_of_votes_does_before_it_does_it(
    staff_client, muon_project, tmp_path, votes, forecast, retired
):
    add_pictures(muon_project, 5)
    give_tallies(muon_project, tmp_path, [(10, 0), (5, 5), (12, 0), (4, 0), (3, 0)])
    address = studio(muon_project, "settings/votes/")

    assert forecast in staff_client.get(address, {"votes": votes}).text
    assert fresh(muon_project).votes_needed == 10
    staff_client.post(address, {"votes": votes})
    work_off_jobs()
    assert muon_project.images.filter(retired=True).count() == retired
    assert_consistent(muon_project)


def test_a_class_with_votes_cannot_make_way_for_a_new_one(staff_client, credo_project):
    add_pictures(credo_project, 1)
    Voter(credo_project, "v1").answer_all("artefact")
    address = studio(credo_project, "settings/classes/")

    page = staff_client.post(address, {**form_on(staff_client, address), "class_3": "", "new_classes": "multi"})

    assert "cannot be removed" in page.text
    assert fresh(credo_project).classes == CLASSES
