import pytest
from django.core.management import CommandError

from aggregate.models import LabelSet
from tests.support import add_pictures, crowdcut, png, write


def table(labels):
    return "image,label\n" + "".join(f"{image},{label}\n" for image, label in labels.items())


def images_of(name):
    return set(LabelSet.objects.get(name=name).labels.values_list("image__name", flat=True))


@pytest.fixture
def import_table(muon_project, tmp_path):
    add_pictures(muon_project, 20)

    def import_table(labels, *options):
        return crowdcut("import_labels", "rings", "truth", write(tmp_path / "labels.csv", table(labels)), *options)

    return import_table


def test_repeating_an_import_adds_only_what_is_missing_and_changes_no_label(import_table):
    assert import_table({0: "muon"})["counts"] == {"muon": 1, "non-muon": 0}
    assert import_table({0: "Muon", 1: "non-muon"})["added"] == 1
    assert import_table({0: "muon", 1: "non-muon"})["added"] == 0

    with pytest.raises(CommandError, match="with other labels"):
        import_table({0: "non-muon"})
    assert LabelSet.with_drafts.get().counts == [1, 1]


def test_a_set_in_use_gains_no_labels(import_table):
    import_table({0: "muon"})
    crowdcut("set_gold", "rings", "truth")

    with pytest.raises(CommandError, match="in use"):
        import_table({0: "muon", 1: "muon"})


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({0: "muon", 1: "ring"}, "line 3: 'ring' is not a class of this project. Use one of: muon, non-muon."),
        ({0: "muon", 99: "muon"}, "line 3: the project has no image '99'"),
        ({0: "muon", "0.png": "non-muon"}, "line 3: '0.png' is both muon and non-muon"),
    ],
)
def test_a_bad_table_makes_no_set(import_table, labels, message):
    with pytest.raises(CommandError, match=message):
        import_table(labels)

    assert not LabelSet.with_drafts.exists()


def test_class_folders_make_a_label_set(credo_project, tmp_path):
    for seed, name in enumerate(["Signal/a.png", "Signal/deep/b.png", "artefact/a.png"]):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(png(seed))
    crowdcut("import_images", "hits", tmp_path)

    assert crowdcut("import_labels", "hits", "folders", tmp_path)["counts"] == {"signal": 2, "artefact": 1}


def test_samples_are_balanced_seeded_and_share_no_picture(muon_project, import_table):
    add_pictures(muon_project, {f"copy-{number}.png": png(number) for number in range(20)})
    import_table({f"{prefix}{n}": "muon" if n < 8 else "non-muon" for n in range(20) for prefix in ("", "copy-")})

    def draw(name, *options):
        return crowdcut("make_labels", "rings", name, "--sample", "truth", "--per-class", 4, *options)

    assert draw("select")["counts"] == {"muon": 4, "non-muon": 4}
    draw("same")
    draw("other", "--seed", 1)
    draw("test", "--exclude", "select")

    assert images_of("select") == images_of("same") != images_of("other")
    assert len({name.removeprefix("copy-") for name in images_of("select") | images_of("test")}) == 16
    with pytest.raises(CommandError, match="only 0 different images of muon"):
        draw("third", "--exclude", "select", "--exclude", "test")
