import pytest
from django.core.management import CommandError

from files import storage
from tests.support import assert_consistent, crowdcut, png, write
from tests.voting import Voter


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate(["a.png", "night/b.png", "night/007.PNG"]):
        path = tmp_path / "images" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(png(seed))
    return tmp_path / "images"


def counts(result):
    return result["added"], result["already_there"], result["refused"]


def test_images_are_named_by_their_path_and_originals_are_kept(credo_project, folder):
    assert counts(crowdcut("import_images", "hits", folder, "--prefix", "run-1/")) == (3, 0, 0)

    stored = {image.name: storage.read(image.file) for image in credo_project.images.all()}
    assert stored == {"run-1/a.png": png(0), "run-1/night/b.png": png(1), "run-1/night/007.PNG": png(2)}


def test_repeating_an_import_adds_only_what_is_missing(credo_project, folder):
    crowdcut("import_images", "hits", folder)
    (folder / "new.png").write_bytes(png(9))

    assert counts(crowdcut("import_images", "hits", folder)) == (1, 3, 0)


def test_bad_files_are_named_and_the_rest_is_imported(credo_project, folder, capsys):
    crowdcut("import_images", "hits", folder)
    (folder / "a.png").write_bytes(png(9))
    (folder / "cut.png").write_bytes(png(8)[:100])
    (folder / "good.png").write_bytes(png(7))
    for name in ("text.png", "notes.txt", ".DS_Store"):
        write(folder / name, "words")

    assert counts(crowdcut("import_images", "hits", folder)) == (1, 2, 3)

    said = capsys.readouterr().err
    assert "text.png is not an image. Save it as PNG" in said
    assert "cut.png is damaged" in said
    assert "a.png has the name of another image" in said
    assert "notes.txt" in said
    assert ".DS_Store" not in said


def test_an_import_without_any_image_fails(credo_project, tmp_path):
    with pytest.raises(CommandError, match=r"text\.png is not an image"):
        crowdcut("import_images", "hits", write(tmp_path / "text.png", "words"))


def test_pixels_attach_to_images_that_had_only_votes(credo_project, folder, tmp_path):
    votes = write(tmp_path / "votes.csv", "image,volunteer,label\n007,v1,spot\n")
    crowdcut("import_votes", "hits", votes, "--create-missing")
    voter = Voter(credo_project, "v2")
    assert voter.next() is None

    crowdcut("import_images", "hits", folder)

    assert credo_project.images.get(counted=1).name == "night/007.PNG"
    assert len(voter.answer_all("spot")) == 3
    assert crowdcut("import_votes", "hits", votes)["repeats"] == 1
    assert_consistent(credo_project)
