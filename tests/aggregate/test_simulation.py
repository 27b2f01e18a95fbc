from collections import Counter

import pytest
from django.core.management import CommandError
from django.db.models import Count

from aggregate.cutoffs import cutoff_rule, freeze
from annotate.gold import set_gold
from annotate.models import Project, Vote
from annotate.projects import create_project
from jobs.running import run
from jobs.services import claim_job
from people.models import Volunteer
from tests.support import add_pictures, api_client, assert_consistent, crowdcut, write

# A job keeps its heartbeat from another thread, which needs real commits.
pytestmark = pytest.mark.django_db(transaction=True)


def project_named(slug):
    return Project.objects.get(slug=slug)


def labels_of(slug, name="truth"):
    label_set = project_named(slug).label_sets.get(name=name)
    return {image: label_set.classes[label] for image, label in label_set.labels.values_list("image__name", "label")}


def pictures_of(slug):
    return dict(project_named(slug).images.values_list("name", "pixel_hash"))


def votes_of(slug):
    return set(project_named(slug).votes.values_list("image__name", "volunteer__name", "label"))


def import_truth(project, tmp_path, labels):
    """Add a picture for each label, and the labels as the set `expert`."""
    add_pictures(project, len(labels))
    rows = "".join(f"{number}.png,{label}\n" for number, label in enumerate(labels))
    crowdcut("import_labels", project.slug, "expert", write(tmp_path / "labels.csv", f"image,label\n{rows}"))


def answer_a_task(slug, label):
    client = api_client("person")
    task = client.post(f"/api/v1/projects/{slug}/next/").json()["task"]
    answer = {"task": task["id"], "labels": [label] * len(task["images"])}
    return client.post(f"/api/v1/projects/{slug}/answers/", answer, format="json").json()["counted"]


def test_simulate_muons_makes_a_simulated_project_and_its_truth():
    result = crowdcut("simulate_muons", "sim", "--images", 200)

    project = project_named("sim")
    assert (result["added"], result["counts"]) == (200, {"muon": 13, "non-muon": 187})
    assert (project.preset, project.simulated, project.label_sets.get().simulated) == ("muon", True, True)
    rings = project.images.filter(metadata__kind__in=["full", "partial", "truncated", "overlaid"])
    assert {labels_of("sim")[image.name] for image in rings} == {"muon"}
    assert len(rings) == 13


def test_simulate_hits_makes_a_tagging_project_with_all_four_classes():
    result = crowdcut("simulate_hits", "sim", "--images", 60, "--truth", "known")

    assert (result["added"], project_named("sim").kind) == (60, "tag")
    assert set(labels_of("sim", "known").values()) == {"spot", "track", "worm", "artefact"}


def test_neither_names_nor_order_reveal_the_class():
    crowdcut("simulate_muons", "sim", "--images", 100, "--muon-share", 0.5)

    names, labels = zip(*sorted(labels_of("sim").items()), strict=True)
    assert len({name.rpartition("-")[0] for name in names}) == 1
    assert 15 < labels[:50].count("muon") < 35


@pytest.mark.parametrize("command", ["simulate_muons", "simulate_hits"])
def test_repeating_adds_only_what_is_missing(command):
    crowdcut(command, "at-once", "--images", 110)

    added = [crowdcut(command, "in-steps", "--images", images)["added"] for images in (30, 110, 30)]

    assert added == [30, 80, 0]
    assert pictures_of("in-steps") == pictures_of("at-once")
    assert labels_of("in-steps") == labels_of("at-once")


def test_another_seed_or_share_gives_other_images():
    crowdcut("simulate_muons", "sim", "--images", 20)
    crowdcut("simulate_muons", "sim", "--images", 20, "--seed", 1)
    crowdcut("simulate_muons", "sim", "--images", 20, "--muon-share", 1, "--truth", "rings")

    assert len(set(pictures_of("sim").values())) == 60
    assert len(labels_of("sim")) == 40
    assert Counter(labels_of("sim", "rings").values()) == {"muon": 20}


def test_the_workers_can_do_both_simulations():
    for arguments in [("simulate_muons", "sim", "--images", 5), ("simulate_volunteers", "sim", "--truth", "truth")]:
        run(claim_job(crowdcut(*arguments, "--background")["job"]))

    assert len(votes_of("sim")) == 50


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--images", 0], "1 or more"),
        (["--muon-share", 6.5], "fraction from 0 to 1"),
        (["--muon-share", "nan"], "fraction from 0 to 1"),
        (["--seed", -1], "0 or more"),
        (["--truth", "a/b"], "cannot name a label set"),
    ],
)
def test_a_bad_request_makes_no_project(arguments, message):
    with pytest.raises(CommandError, match=message):
        crowdcut("simulate_muons", "sim", "--images", 5, *arguments)

    assert not Project.objects.exists()


def test_a_project_with_other_classes_is_refused(credo_project):
    with pytest.raises(CommandError, match="need the classes muon, non-muon"):
        crowdcut("simulate_muons", credo_project.slug, "--images", 5)


def test_an_imported_label_set_is_not_taken_for_the_truth(muon_project, tmp_path):
    import_truth(muon_project, tmp_path, ["muon"])

    with pytest.raises(CommandError, match="exists already"):
        crowdcut("simulate_muons", muon_project.slug, "--images", 5, "--truth", "expert")

    assert muon_project.images.count() == 1


def test_simulated_volunteers_retire_every_image_once():
    crowdcut("simulate_muons", "sim", "--images", 100, "--muon-share", 0.5)

    counted = [crowdcut("simulate_volunteers", "sim", "--truth", "truth", "--seed", n)["counted"] for n in (0, 0, 1)]

    project = project_named("sim")
    assert counted == [1000, 0, 0]
    images = project.images.annotate(voters=Count("votes__volunteer", distinct=True))
    assert set(images.values_list("voters", "counted", "retired")) == {(10, 10, True)}
    assert set(Volunteer.objects.values_list("kind", flat=True)) == {"simulated"}
    assert_consistent(project)
    assert freeze(cutoff_rule(project, 20, 0), "crowd").simulated
    truth, crowd = labels_of("sim"), labels_of("sim", "crowd")
    assert sum(truth[name] == label for name, label in crowd.items()) > 80


def test_the_seed_decides_the_votes():
    for slug, seed in [("a", 3), ("b", 3), ("c", 4)]:
        crowdcut("simulate_hits", slug, "--images", 10)
        crowdcut("simulate_volunteers", slug, "--truth", "truth", "--seed", seed)

    assert votes_of("a") == votes_of("b") != votes_of("c")


def test_only_the_missing_votes_are_added_and_none_to_gold():
    crowdcut("simulate_muons", "sim", "--images", 40)
    project = project_named("sim")
    assert answer_a_task("sim", "non-muon") == 36
    gold = project.images.filter(counted=0, leases=1).first()
    set_gold(project, {gold.pk: [1]})

    assert crowdcut("simulate_volunteers", "sim", "--truth", "truth")["counted"] == 39 * 10 - 36

    assert not gold.votes.exists()
    assert_consistent(project)


def test_reopened_images_get_votes_from_volunteers_who_have_not_seen_them():
    crowdcut("simulate_hits", "sim", "--images", 20)
    crowdcut("simulate_volunteers", "sim", "--truth", "truth")
    Project.objects.update(votes_needed=8)

    assert crowdcut("simulate_volunteers", "sim", "--truth", "truth")["counted"] == 60


def test_the_images_clarity_decides_how_often_volunteers_are_right(credo_project, tmp_path):
    import_truth(credo_project, tmp_path, ["worm"] * 60)
    for digit, clarity in enumerate([0, 1.0, "murky"], 1):
        credo_project.images.filter(name__startswith=digit).update(metadata={"clarity": clarity})

    crowdcut("simulate_volunteers", credo_project.slug, "--truth", "expert")

    right = [credo_project.votes.filter(image__name__startswith=digit, label=2).count() for digit in "123"]
    assert right[0] < 25
    assert min(right[1:]) > 35
    assert credo_project.votes.filter(label=None).exists()
    assert project_named(credo_project.slug).simulated


def test_a_group_as_the_truth_gets_votes_for_its_classes(credo_project, tmp_path):
    import_truth(credo_project, tmp_path, ["signal"] * 30)

    crowdcut("simulate_volunteers", credo_project.slug, "--truth", "expert")

    assert {label for label, _ in Counter(vote.label for vote in Vote.objects.all()).most_common(3)} == {0, 1, 2}


def test_a_grids_rare_class_is_the_one_that_is_missed_even_if_it_comes_second(tmp_path):
    project = create_project("parts", kind="grid", classes=["sound", "cracked"], votes_needed=10)
    import_truth(project, tmp_path, ["cracked"] * 20 + ["sound"] * 60)

    crowdcut("simulate_volunteers", "parts", "--truth", "expert")

    missed = project.votes.filter(image__labels__label=1, label=0).count() / 200
    invented = project.votes.filter(image__labels__label=0, label=1).count() / 600
    assert missed > 5 * invented


@pytest.mark.parametrize("table", [None, "image,volunteer,label\n0.png,a,muon\n", "image,muon,non-muon\n0.png,1,2\n"])
def test_nothing_simulated_is_mixed_with_peoples_votes_on_real_images(muon_project, tmp_path, table):
    slug = muon_project.slug
    import_truth(muon_project, tmp_path, ["muon", "non-muon"])
    if table:
        crowdcut("import_votes", slug, write(tmp_path / "votes.csv", table))
    else:
        answer_a_task(slug, "muon")

    for arguments in [("simulate_volunteers", slug, "--truth", "expert"), ("simulate_muons", slug, "--images", 1)]:
        with pytest.raises(CommandError, match="real people's votes on real images"):
            crowdcut(*arguments)

    assert not project_named(slug).simulated
    assert not Volunteer.objects.filter(kind="simulated").exists()
    assert muon_project.images.count() == 2


def test_a_truth_that_is_in_use_does_not_grow():
    crowdcut("simulate_hits", "sim", "--images", 5)
    crowdcut("simulate_volunteers", "sim", "--truth", "truth")
    crowdcut("set_gold", "sim", "truth")

    with pytest.raises(CommandError, match="in use"):
        crowdcut("simulate_hits", "sim", "--images", 6)

    assert crowdcut("simulate_hits", "sim", "--images", 5)["added"] == 0
    assert len(pictures_of("sim")) == 5
