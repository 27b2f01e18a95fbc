import json
import zipfile
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image

from files.errors import InputError
from mlrun.core.batches import epoch_batches, epoch_order
from mlrun.core.pictures import to_square
from mlrun.core.recipe import Examples, Settings
from mlrun.recipes import load_recipe


@pytest.fixture(scope="module")
def recipe():
    return load_recipe("compact")


def bars(count, *, background, mark, seed):
    """Class 0 has a level bar and class 1 an upright one, so a quarter turn would swap them."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 2
    pixels = np.full((count, 8, 8, 3), background, np.uint8)
    for image, label in zip(pixels, labels, strict=True):
        (image.swapaxes(0, 1) if label else image)[rng.integers(1, 7), rng.integers(3) :][:5] = mark
    return Examples(pixels, labels)


def fit(recipe, *, background=0, mark=6, watch=lambda progress: None, **settings):
    training, validation = (bars(n, background=background, mark=mark, seed=n) for n in (14, 6))
    return recipe.fit(training, validation, Settings(["level", "upright"], **settings), watch)


@pytest.fixture(scope="module")
def fitted(recipe):
    return fit(recipe, epochs=40)


def accuracy_on(fitted, unseen):
    return np.mean(fitted.classifier.predict(unseen.pixels).argmax(axis=1) == unseen.labels)


def test_twenty_images_of_faint_marks_on_black_are_enough(fitted):
    assert accuracy_on(fitted, bars(100, background=0, mark=6, seed=1)) >= 0.8


def test_marks_on_white_are_learnt_as_well(recipe):
    fitted = fit(recipe, background=255, mark=240, epochs=40)

    assert accuracy_on(fitted, bars(100, background=255, mark=240, seed=1)) >= 0.8


def test_the_same_seed_gives_the_same_training(recipe, fitted):
    assert fit(recipe, epochs=40).curves == fitted.curves


def test_the_kept_weights_are_those_of_the_best_validation_epoch(recipe):
    training, right = bars(14, background=0, mark=6, seed=0), bars(20, background=0, mark=6, seed=1)
    # With its labels swapped, validation gets worse as the network learns.
    validation = Examples(right.pixels, 1 - right.labels)
    fitted = recipe.fit(training, validation, Settings(["a", "b"], epochs=20), lambda progress: None)

    scores = [epoch.validation_accuracy for epoch in fitted.curves]
    assert accuracy_on(fitted, validation) == scores[fitted.chosen_epoch - 1] == max(scores) > scores[-1]


def test_a_diverging_training_halts_with_a_message(recipe, monkeypatch):
    monkeypatch.setattr("mlrun.core.compact.PEAK_LEARNING_RATE", 1e30)

    with pytest.raises(InputError, match="diverged"):
        fit(recipe, epochs=5)


def test_the_model_file_is_plain_keras_and_names_its_classes(recipe, fitted, tmp_path):
    import keras

    path = tmp_path / "model.keras"
    fitted.classifier.save(path)
    pixels = bars(5, background=0, mark=6, seed=2).pixels
    network = keras.saving.load_model(path, safe_mode=True)

    assert network.predict(pixels, verbose=0) == pytest.approx(fitted.classifier.predict(pixels), abs=1e-5)
    assert (recipe.load(path).predict(pixels) == fitted.classifier.predict(pixels)).all()
    with zipfile.ZipFile(path) as archive:
        assert json.loads(archive.read("crowdcut.json"))["classes"] == ["level", "upright"]
        layers = json.loads(archive.read("config.json"))["config"]["layers"]
    assert {layer["module"] for layer in layers} == {"keras.layers"}
    assert "Lambda" not in {layer["class_name"] for layer in layers}


def test_a_model_of_a_later_format_is_refused(recipe, fitted, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("mlrun.core.network.FORMAT_VERSION", 99)
        fitted.classifier.save(tmp_path / "model.keras")

    with pytest.raises(InputError, match="Upgrade Crowdcut"):
        recipe.load(tmp_path / "model.keras")


@pytest.mark.parametrize("side", [8, 17, 33, 96, 224])
def test_blank_images_of_any_size_give_probabilities(recipe, side):
    from mlrun.core.compact import build_network

    blank = np.zeros((2, side, side, 3), np.float32)

    assert np.asarray(build_network(blank, 30)(blank)).sum(axis=1) == pytest.approx([1, 1])


def test_the_defaults_follow_the_images(recipe):
    from mlrun.core.compact import default_epochs

    sides = ([60, 60, 60, 128], [8], [3], [4000, 3000])
    assert [recipe.choose_image_size(np.array(each)) for each in sides] == [60, 8, 8, 96]
    for few, many in pairwise([13, 1000, 65_000]):
        assert default_epochs(few) > default_epochs(many)
        assert few * default_epochs(few) < many * default_epochs(many)


@pytest.mark.parametrize(("symmetric", "views"), [(True, 8), (False, 1)])
def test_images_are_flipped_and_turned_only_if_symmetric(symmetric, views):
    image = np.zeros((1, 32, 32, 3), np.uint8)
    image[0, 15:17, 15:17] = [[[1], [2]], [[3], [4]]]
    batches = epoch_batches(
        Examples(image, np.array([0])), batches=1, batch_size=200, symmetric=symmetric, rng=np.random.default_rng(0)
    )

    assert len({varied[varied > 0].tobytes() for varied in next(batches).pixels}) == views


def test_a_rare_class_is_met_more_often_than_its_share():
    labels = np.repeat([0, 1], [900, 9])

    assert np.sum(labels[epoch_order(labels, 1100, np.random.default_rng(0))]) == pytest.approx(100, abs=1)


def test_an_oblong_picture_keeps_its_proportions_on_its_own_background():
    picture = Image.new("RGB", (80, 40), "white")
    picture.paste("black", (30, 10, 50, 30))
    dark = to_square(picture, 40)[..., 0] < 128

    assert dark.sum() == 100
    assert dark[15:25, 15:25].all()
    assert to_square(Image.new("RGB", (1000, 1)), 8).shape == (8, 8, 3)
