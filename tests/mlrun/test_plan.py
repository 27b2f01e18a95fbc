import io

import pytest
from PIL import Image as Picture

from annotate.models import Image
from files import storage
from files.errors import InputError
from jobs.models import Job
from mlrun.models import Run
from mlrun.plan import PARTS, make_plan
from mlrun.services import start_training
from tests.mlrun.shapes import add_shapes, freeze
from tests.support import add_pictures


@pytest.fixture
def hits(credo_project):
    counts = {"spot": 12, "track": 12, "artefact": 16}
    return add_shapes(credo_project, counts, folder=lambda number: f"phone-{number % 8}")


@pytest.fixture
def crowd(credo_project, hits):
    return freeze(credo_project, "crowd", hits)


def part_of(hits, start, step=10):
    return dict(list(hits.items())[start::step])


def used(plan):
    return {item.name for part in PARTS for item in getattr(plan, part)}


def assert_refused(message, label_set, **options):
    jobs = Job.objects.count()
    with pytest.raises(InputError, match=message):
        start_training(label_set, **options)
    assert (Run.objects.count(), Job.objects.count()) == (0, jobs)


def test_a_positive_group_is_set_against_the_rest(crowd):
    run = start_training(crowd, positive="Signal")

    assert (run.classes, run.positive) == (["signal", "artefact"], "signal")
    assert make_plan(run).split["training"] == {"signal": 16, "artefact": 10}


def test_the_positive_class_is_implied_only_by_two_ordered_classes(credo_project, muon_project, hits):
    rings = freeze(muon_project, "rings", add_shapes(muon_project, {"non-muon": 3, "muon": 3}))
    two_of_four = freeze(credo_project, "two", {image: name for image, name in hits.items() if name != "track"})

    assert (start_training(rings).classes, start_training(rings).positive) == (["muon", "non-muon"], "muon")
    assert start_training(two_of_four).positive == ""


def test_select_and_test_images_and_their_copies_never_enter_training(credo_project, hits):
    select, test = part_of(hits, 0), part_of(hits, 1)
    original = next(iter(test))
    as_bitmap = io.BytesIO()
    Picture.open(io.BytesIO(storage.read(original.file))).save(as_bitmap, "BMP")
    copy = add_pictures(credo_project, {"copy.bmp": as_bitmap.getvalue()})[-1]
    run = start_training(
        freeze(credo_project, "crowd", hits | {copy: "spot"}),
        select=freeze(credo_project, "select", select),
        test=freeze(credo_project, "test", test),
    )
    plan = make_plan(run)

    assert used(plan) == {image.name for image in hits.keys() - select.keys() - test.keys()}
    assert plan.left_out == {"select_or_test": 8, "copies": 1, "same_group": 0, "over_per_class": 0}


@pytest.mark.parametrize("key", ["folder", "device"])
def test_the_groups_of_the_select_and_test_sets_never_enter_training(credo_project, crowd, hits, key):
    for image in hits:
        Image.objects.filter(pk=image.pk).update(metadata={"device": int(image.name[6])})
    select, test = (freeze(credo_project, name, part_of(hits, start, 16)) for start, name in enumerate(["a", "b"]))

    plan = make_plan(start_training(crowd, select=select, test=test, group_by=key))

    assert used(plan) == {image.name for image in hits if not image.name.startswith(("phone-0", "phone-1"))}
    assert plan.left_out == {"select_or_test": 6, "copies": 0, "same_group": 4, "over_per_class": 0}


def test_a_test_set_from_every_group_is_refused(credo_project, crowd, hits):
    test = freeze(credo_project, "test", part_of(hits, 0, 5))

    assert_refused("and the 32 that share a folder with them.*from fewer groups", crowd, test=test, group_by="folder")


def test_per_class_limits_each_class(crowd):
    plan = make_plan(start_training(crowd, per_class=5))

    assert (len(used(plan)), plan.left_out["over_per_class"]) == (15, 25)


@pytest.mark.parametrize("key", ["folder", "device"])
def test_a_group_lies_in_one_part(crowd, hits, key):
    for image in hits:
        Image.objects.filter(pk=image.pk).update(metadata={"device": int(image.name[6])})
    plan = make_plan(start_training(crowd, group_by=key))

    folders = [{item.name.split("/")[0] for item in getattr(plan, part)} for part in PARTS]
    assert sum(map(len, folders)) == plan.split["groups"] == 8


def test_an_empty_class_is_refused_unless_its_group_has_images(credo_project, hits):
    label_set = freeze(credo_project, "crowd", hits, classes=credo_project.classes)

    assert_refused("no images of the class worm.*loosen the cut-offs", label_set)
    assert start_training(label_set, positive="signal").job.state == "queued"


def test_a_class_too_small_for_three_parts_is_refused(credo_project, hits):
    label_set = freeze(credo_project, "crowd", hits | add_shapes(credo_project, {"worm": 2}))

    assert_refused(r"too few different images \(2\) of the class worm.*at least 3", label_set)


def test_a_single_class_is_refused(credo_project, hits):
    assert_refused("only the class spot", freeze(credo_project, "one", dict.fromkeys(hits, "spot")))


def test_images_without_pixels_are_refused(crowd, hits):
    Image.objects.filter(pk=next(iter(hits)).pk).update(file="", pixel_hash="")

    assert_refused("1 of the 40 images .* no pixels.*import_images", crowd)


def test_overlapping_select_and_test_sets_are_refused(credo_project, crowd, hits):
    select, test = freeze(credo_project, "a", part_of(hits, 0)), freeze(credo_project, "b", part_of(hits, 0, 20))

    assert_refused("share 2 images.*--exclude", crowd, select=select, test=test)


def test_testing_on_the_training_set_is_refused(crowd):
    assert_refused("once the 40 that are in the select or test set are left out", crowd, test=crowd)


def test_a_select_set_without_negatives_is_refused(credo_project, crowd, hits):
    select = freeze(credo_project, "spots", dict(list(hits.items())[:2]))

    assert_refused("both signal and artefact", crowd, select=select, positive="signal")


def test_a_test_set_with_coarser_classes_is_refused(credo_project, crowd, hits):
    test = freeze(credo_project, "coarse", {next(iter(hits)): "signal"})

    assert_refused("signal of the label set 'coarse' fits none", crowd, test=test)


def test_groups_that_are_the_classes_are_refused(muon_project):
    labels = add_shapes(muon_project, {"muon": 5, "non-muon": 5}, folder=lambda number: number // 5)

    assert_refused("cannot be spread", freeze(muon_project, "rings", labels), group_by="folder")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recipe": "magic"}, "no recipe 'magic'. Use one of: compact"),
        ({"positive": "comet"}, "not a class of this project"),
        ({"group_by": "camera"}, "has 'camera' in its metadata"),
        ({"epochs": 0}, "epochs must be from 1"),
        ({"image_size": 5000}, "image size must be from 8"),
        ({"per_class": 2}, "per class must be from 3"),
        ({"seed": -1}, "seed must be from 0"),
    ],
)
def test_a_bad_setting_is_refused(crowd, options, message):
    assert_refused(message, crowd, **options)
