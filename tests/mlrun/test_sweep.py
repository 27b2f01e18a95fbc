import csv
import io

import numpy as np
import pytest
from django.core.management import CommandError, call_command

from aggregate.editing import edit_project
from annotate.deleting import start_deletion
from annotate.models import Image, Project
from jobs.models import Job
from jobs.running import run, run_step
from jobs.services import cancel_job, claim_job, retry_job, sign_off
from mlrun.models import Run
from mlrun.plan import PARTS
from mlrun.sweep.models import Sweep, Trial
from mlrun.sweep.report import current_report
from mlrun.sweep.services import start_sweep
from people.models import User
from tests.mlrun.shapes import freeze
from tests.mlrun.sweeping import FITS, RINGS, add_trusted, fill, picture, register_brightness, set_tallies
from tests.support import add_pictures, crowdcut

COMMAND = ("sweep", "rings", "--select", "select", "--test", "test", "--size", 20, "--recipe", "brightness")


@pytest.fixture(autouse=True)
def _recipes(settings):
    register_brightness(settings)


@pytest.fixture
def voted(muon_project):
    return fill(muon_project, RINGS)


def queued(project, **settings):
    select = project.label_sets.get(name="select")
    return start_sweep(project, select=select, **{"size": 20, "recipe": "brightness", **settings})


def work(steps=1000):
    """Do as a worker would."""
    for _ in range(steps):
        if job := Job.objects.filter(state=Job.State.QUEUED).order_by("pk").first():
            run_step(claim_job(job.pk))
        else:
            return


def move_to_folder(project, label_set, folder):
    for image in project.images.filter(labels__label_set__name=label_set):
        Image.objects.filter(pk=image.pk).update(name=f"{folder}/{image.pk}-moved.png")


def by_pair(result):
    return {(pair["x"], pair["y"]): pair for pair in result["pairs"]}


def test_an_exhaustive_sweep_trains_each_different_pair_once_on_equal_sets(muon_project, voted):
    add_trusted(muon_project, "larger", 60)  # Twenty of each are too few to tell so many pairs apart.

    result = crowdcut(*COMMAND, "--exhaustive", "--select", "larger")

    pairs = by_pair(result)
    trained = [pair for pair in pairs.values() if not (pair["too_few"] or pair["same_as"])]
    assert len(pairs) == 55
    assert {x for (x, _), pair in pairs.items() if pair["too_few"]} == {90, 100}
    assert (pairs[50, 0]["same_as"], pairs[50, 0]["accuracy"]) == ([40, 0], pairs[40, 0]["accuracy"])
    assert len(FITS) == len(trained) == result["trainings"]["full"]
    assert {(*np.bincount(first.labels), *np.bincount(second.labels)) for first, second, _ in FITS} == {(6, 6, 2, 2)}
    assert result["best"][0] <= 20
    assert pairs[tuple(result["best"])]["accuracy"] == max(pair["accuracy"] for pair in trained)
    assert pairs[tuple(result["best"])]["within_noise"] == {"accuracy": True, "pure_recall": True}
    assert not pairs[80, 70]["within_noise"]["accuracy"]


def test_the_default_sweep_finds_as_good_a_pair_with_few_trainings(voted):
    exhaustive = crowdcut(*COMMAND, "--exhaustive")
    FITS.clear()

    result = crowdcut(*COMMAND)

    assert sum(settings.epochs or 8 for *_, settings in FITS) < 8 * exhaustive["trainings"]["full"] / 5
    assert result["test"]["accuracy"] == exhaustive["test"]["accuracy"]
    assert by_pair(result)[80, 70]["training"] == "last_layer"
    for cutoffs, pair in by_pair(result).items():
        assert pair["training"] != "full" or pair["accuracy"] == by_pair(exhaustive)[cutoffs]["accuracy"]


def test_the_winning_model_is_a_run_that_predicts(muon_project, voted, tmp_path):
    result = crowdcut(*COMMAND, "--by", "pure")
    crowdcut("predict", result["run"], "--boundary", "pure", "-o", tmp_path / "p.csv")
    by_hand = crowdcut("make_labels", "rings", "by-hand", "--cutoffs", "{},{}".format(*result["best"]))

    winner = Run.objects.get(pk=result["run"])
    assert winner.label_set.counts_by_class == by_hand["counts"]
    assert winner.result["select"]["accuracy"] == by_pair(result)[tuple(result["best"])]["accuracy"]
    assert winner.result["split"]["held_out"] == {"muon": 2, "non-muon": 2}
    assert result["test"].keys() >= {"accuracy", "images", "max_pure_recall", "pure_recall", "false_positives"}
    assert len((tmp_path / "p.csv").read_text().splitlines()) == 1 + muon_project.images.count()


def test_a_model_of_vote_fractions_predicts_at_its_own_boundary(muon_project, voted, tmp_path):
    result = crowdcut(*COMMAND, "--recipe", "shares")
    final = crowdcut("train_final", result["sweep"])

    assert result["winner"] == "fractions"
    assert result["best_run"] != result["run"]
    assert result["fractions"]["vote_boundary"] < 0.4
    assert 0.2 in FITS[-1][0].shares[:, 0].astype(float).round(3)
    truth = dict(muon_project.label_sets.get(name="test").labels.values_list("image__name", "label"))
    for number in (result["run"], final["run"]):
        crowdcut("predict", number, "-o", tmp_path / f"{number}.csv")
        rows = csv.DictReader((tmp_path / f"{number}.csv").read_text().splitlines())
        assert {row["image"]: int(row["label"] != "muon") for row in rows if row["image"] in truth} == truth


def test_select_and_test_images_and_their_copies_are_never_drawn(muon_project, voted):
    reserved = [label.image for label in muon_project.label_sets.get(name="select").labels.order_by("image")]
    copy = add_pictures(muon_project, {"copy.png": picture(0, len(voted))})[-1]
    set_tallies(muon_project, dict.fromkeys([*reserved, copy], "0,10"))

    sweep = queued(muon_project)

    drawn = {pk for trial in sweep.trials.all() for pk in trial.drawn["image_id"].ravel().tolist()}
    assert drawn <= {image.pk for image in voted}
    assert sweep.left_out == {"select_or_test": 40, "copies": 1, "same_group": 0}


def test_votes_that_arrive_after_the_start_change_nothing(muon_project, voted):
    before = crowdcut(*COMMAND)
    sweep = queued(muon_project)
    set_tallies(muon_project, dict.fromkeys(voted[:30], "0,10"))

    work()
    final = crowdcut("train_final", sweep.pk, "--choice", "30,10")

    assert current_report(Sweep.objects.get(pk=sweep.pk))["pairs"] == before["pairs"]
    assert Run.objects.get(pk=final["run"]).label_set.counts == [43, 52]
    assert final["left_out"]["over_per_class"] == 52 - 43


def test_a_sweep_goes_on_after_a_lost_worker_or_a_cancel_without_training_again(muon_project, voted):
    sweep = queued(muon_project)
    work(6)
    sign_off(claim_job(Job.objects.filter(state=Job.State.QUEUED).earliest("pk").pk).worker)
    work(1)

    cancel_job(sweep.job)
    trained = len(FITS)
    work()
    assert len(FITS) == trained
    retry_job(sweep.job)
    work()

    sweep.job.refresh_from_db()
    assert sweep.job.state == Job.State.DONE
    assert trained < len(FITS) == sweep.trials.exclude(length=Trial.Length.LAST_LAYER).count()


def test_any_class_can_be_set_against_the_rest_with_groups_kept_together(credo_project):
    images = fill(credo_project, dict.fromkeys(range(6), 30), positive="spot", rest="artefact")
    set_tallies(credo_project, {images[0]: "1,1,1", images[1]: "0,2,0,0,5"})
    move_to_folder(credo_project, "select", "trusted")
    options = ("--select", "select", "--recipe", "brightness", "--group-by", "folder", "--min-votes", 3)

    result = crowdcut("sweep", "hits", "--positive", "signal", *options)

    folders = {image.pk: image.name.split("/")[0] for image in images}
    ids = Trial.objects.get(guide=True).drawn["image_id"]
    training, others = ({folders[pk] for pk in part.ravel()} for part in np.split(ids, [ids.shape[1] * 3 // 5], 1))
    assert (len(result["pairs"]), result["positive"]) == (15, "signal")
    assert Run.objects.get(pk=result["run"]).classes == ["signal", "artefact"]
    assert not training & others


def test_a_sweep_and_its_final_model_leave_out_the_groups_of_the_select_and_test_sets(muon_project, voted, client):
    move_to_folder(muon_project, "select", "f0")
    move_to_folder(muon_project, "test", "f0")
    muon_project.images.filter(pk=muon_project.images.latest("pk").pk).update(name="loose.png")
    same_group = {image.pk for image in voted if image.name.startswith("f0/")}
    output = io.StringIO()

    call_command(*map(str, COMMAND), "--group-by", "folder", stdout=output)
    sweep = Sweep.objects.get()
    final = crowdcut("train_final", sweep.pk, "--choice", "30,10")

    assert same_group.isdisjoint(pk for trial in sweep.trials.all() for pk in trial.drawn["image_id"].ravel().tolist())
    assert sweep.left_out["same_group"] == len(same_group) == 8
    assert final["left_out"]["same_group"] == 7
    assert [sum(final["split"][part][name] for part in PARTS) for name in final["classes"]] == [40, 40]
    assert final["test"]["grouping"] == {"group_by": "folder", "groups": 1, "without_group": 1, "also_in_select": 1}
    for words in ("8 from the same groups", "Groups that the select set has too: 1", "Images without a group: 1"):
        assert words in output.getvalue()
    client.force_login(User.objects.create(username="scientist", is_staff=True))
    for shown, words in [(sweep, "8 other images"), (Run.objects.get(pk=final["run"]), "those sets: 7")]:
        page = client.get(shown.get_absolute_url()).text
        assert words in page
        assert "Groups that the select set has too: 1" in page


def test_the_command_prints_the_map_and_says_what_it_is(voted):
    output = io.StringIO()

    call_command(*map(str, COMMAND), "--recipe", "shares", stdout=output)

    for words in ("used for choosing", "shortened training", "Best cut-offs: ", "test set test"):
        assert words in output.getvalue()


def test_what_cannot_work_is_refused_and_leaves_nothing(muon_project, voted):
    freeze(muon_project, "all", {image: ("muon", "non-muon")[image.pk % 2] for image in voted}, source="expert")
    freeze(muon_project, "muons", dict.fromkeys(voted[:5], "muon"), source="expert")
    for options, cause in [
        (("--size", 2000), "Use a size of up to 104"),
        (("--size", 4), "must be from 10"),
        (("--test", "select"), "share 40 images"),
        (("--select", "all"), "none is left to train on"),
        (("--select", "muons"), "needs images of both"),
        (("--min-votes", 11), "No image with pixels has enough votes"),
        (("--group-by", "device"), "no groups to keep together"),
        (("--group-by", "folder"), "or shares a folder with them, so none is left to train on.*from fewer groups"),
    ]:
        with pytest.raises(CommandError, match=cause):
            crowdcut(*COMMAND, *options)
    assert not Sweep.objects.exists()


def test_a_sweep_follows_reworded_classes_and_goes_with_its_project(muon_project, voted):
    number = crowdcut(*COMMAND)["sweep"]

    edit_project(muon_project, classes=["ring", "other"])

    assert crowdcut("train_final", number, "--choice", "50,0")["classes"] == ["ring", "other"]
    run(start_deletion(muon_project, confirmation="rings", background=False))
    assert (Project.objects.count(), Trial.objects.count()) == (0, 0)


def test_the_default_recipe_sweeps(voted):
    result = crowdcut(*COMMAND, "--recipe", "compact", "--epochs", 1)

    assert result["fractions"]["training"] == "full"
    assert crowdcut("predict", result["run"])["rows"] == len(voted) + 80
