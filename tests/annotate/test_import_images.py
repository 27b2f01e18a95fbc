import shutil
import tarfile

import pytest
from django.core.management import CommandError
from PIL import Image as Picture

from files import storage
from jobs.running import run
from jobs.services import claim_job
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


def test_an_archive_adds_nothing_to_its_own_folder(credo_project, folder):
    assert counts(crowdcut("import_images", "hits", shutil.make_archive(folder, "gztar", folder))) == (3, 0, 0)
    assert counts(crowdcut("import_images", "hits", shutil.make_archive(folder, "zip", folder))) == (0, 3, 0)
    assert counts(crowdcut("import_images", "hits", folder)) == (0, 3, 0)


def test_the_same_pixels_saved_again_are_already_there(credo_project, folder):
    crowdcut("import_images", "hits", folder)
    Picture.open(folder / "a.png").save(folder / "a.png", compress_level=0)

    assert counts(crowdcut("import_images", "hits", folder)) == (0, 3, 0)


def test_a_dry_run_counts_as_the_import_does_and_stores_nothing(credo_project, folder, settings):
    (folder / "only-here.png").write_bytes(png(987_654))
    write(folder / "text.png", "words")
    manifest = write(folder.parent / "list.csv", "image,camera\na.png,1\nlost.png,2\n")
    stored = set(settings.DATA_DIR.glob("files/images/*/*"))

    tried = crowdcut("import_images", "hits", folder, "--manifest", manifest, "--dry-run")

    assert (credo_project.images.count(), set(settings.DATA_DIR.glob("files/images/*/*"))) == (0, stored)
    assert crowdcut("import_images", "hits", folder, "--manifest", manifest) == tried | {"dry_run": False}


def test_a_name_twice_in_an_archive_is_added_once(credo_project, folder, tmp_path):
    with tarfile.open(tmp_path / "twice.tar", "w") as archive:
        for name in ("a.png", "a.png", "night/b.png"):
            archive.add(folder / name, "a.png")

    assert counts(crowdcut("import_images", "hits", tmp_path / "twice.tar")) == (1, 1, 1)


def test_a_worker_needs_no_access_to_the_folder(credo_project, folder):
    (folder / "broken.png").symlink_to("nowhere")
    job = crowdcut("import_images", "hits", folder, "--background")["job"]
    shutil.rmtree(folder)

    assert counts(run(claim_job(job))) == (3, 0, 1)
    assert set(credo_project.images.values_list("name", flat=True)) == {"a.png", "night/b.png", "night/007.PNG"}


def test_attached_pixels_keep_the_images_metadata(credo_project, folder, tmp_path):
    crowdcut(
        "import_votes", "hits", write(tmp_path / "v.csv", "image,volunteer,label\nb,v1,spot\n"), "--create-missing"
    )
    crowdcut("import_images", "hits", "--manifest", write(tmp_path / "one.csv", "id,camera\nb,north\n"))

    crowdcut("import_images", "hits", folder, "--manifest", write(tmp_path / "two.csv", "file,moon\nb.png,full\n"))

    image = credo_project.images.get(counted=1)
    assert (image.name, image.metadata["camera"], image.metadata["moon"]) == ("night/b.png", "north", "full")


@pytest.mark.parametrize("backend", ["files.storage.LocalStorage", "django.core.files.storage.InMemoryStorage"])
def test_many_images_go_through_the_decoding_processes(credo_project, folder, monkeypatch, settings, backend):
    settings.STORAGES = {**settings.STORAGES, "default": {**settings.STORAGES["default"], "BACKEND": backend}}
    monkeypatch.setattr("files.decoders.PARCEL_FILES", 2)
    for seed in range(100, 120):
        (folder / f"{seed}.png").write_bytes(png(seed))

    assert counts(crowdcut("import_images", "hits", folder)) == (23, 0, 0)

    for image in credo_project.images.all():
        assert storage.read(image.file) == (folder / image.name).read_bytes()
    assert_consistent(credo_project)
