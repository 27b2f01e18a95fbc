import csv
import io
import json
import shutil

import pytest
from django.core.management import CommandError

from aggregate.simulation import SIMULATOR_KEY
from tests.support import assert_consistent, crowdcut, png, write
from tests.voting import Voter

NAMES = ["a.png", "night/b.png", "night/007.png"]


def make_folder(folder, names):
    for seed, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(png(seed))
    return folder


@pytest.fixture
def folder(tmp_path):
    return make_folder(tmp_path / "images", NAMES)


@pytest.fixture
def bring(credo_project, folder, tmp_path):
    """Import the folder with this manifest, and return the report on it."""

    def bring(text, *options):
        manifest = write(tmp_path / "list.csv", text)
        return crowdcut("import_images", "hits", folder, "--manifest", manifest, *options)["manifest"]

    return bring


def metadata(project, key=None):
    found = dict(project.images.values_list("name", "metadata"))
    return {name: values[key] for name, values in found.items() if key in values} if key else found


def subjects(*rows):
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["subject_id", "workflow_id", "metadata", "locations"])
    for subject_id, fields, stored_as in rows:
        writer.writerow([subject_id, "", json.dumps(fields), json.dumps({"0": f"https://example.org/x/{stored_as}"})])
    return text.getvalue()


def test_columns_lose_zooniverses_marks_and_values_stay_text(bring, credo_project):
    bring("#run,Frame 1,!site,//note,%size,label,#label\n007, b.png ,NA,,1e3,x,y\n")

    expected = {"run": "007", "Frame 1": "b.png", "site": "NA", "size": "1e3", "label": "x", "#label": "y"}
    assert metadata(credo_project)["night/b.png"] == expected


@pytest.mark.parametrize(
    "text",
    [
        "image,camera\nnight/007.png,north\n",
        "camera,id\nnorth,007\n",
        "camera\twhatever\nnorth\tC:\\data\\images\\night\\007.png\n",
        "camera,url\nnorth,https://example.org/night/007.png?size=full\n",
        "Night of 3 May;;\n\nPhoto;camera;kind\n;south;image\n007.png;north;file\n",
        ",Photo,camera\n1,007.png,north\n",
    ],
    ids=["whole-name", "no-extension", "windows-path", "address", "title", "row-numbers"],
)
def test_a_row_finds_its_image_however_it_names_it(bring, credo_project, text):
    bring(text, "--prefix", "run-1/")

    assert metadata(credo_project, "camera") == {"run-1/night/007.png": "north"}


def test_all_files_of_a_row_get_it_unless_they_have_a_row_of_their_own(bring, credo_project):
    bring("first,second,third,pair\na.png,b.png,007.png,1\nb.png,,,2\n")

    assert metadata(credo_project, "pair") == {"a.png": "1", "night/b.png": "2", "night/007.png": "1"}


def test_rows_without_an_image_and_images_without_a_row_are_named(bring, capsys):
    report = bring("image,id\na.png,1\nlost.png,b\n")

    assert (report["images"], report["unmatched_rows"], report["images_without_row"]) == (1, 1, 2)
    said = capsys.readouterr().err
    assert "list.csv, line 3: lost.png" in said
    assert "night/007.png; night/b.png" in said


def test_a_later_manifest_adds_to_the_images_that_are_there(bring, credo_project, tmp_path):
    bring("image,camera,moon\nb.png,north,new\n")
    later = write(tmp_path / "later.csv", "image,moon,wind\nb.png,full,calm\n")

    assert crowdcut("import_images", "hits", "--manifest", later)["manifest"]["updated"] == 1
    assert crowdcut("import_images", "hits", later)["manifest"]["updated"] == 0
    assert metadata(credo_project)["night/b.png"] == {
        "image": "b.png",
        "camera": "north",
        "moon": "full",
        "wind": "calm",
    }


def test_the_row_of_a_refused_file_does_not_reach_its_namesake(bring, credo_project, folder):
    bring("image,camera\na.png,north\n")
    (folder / "a.png").write_bytes(png(9))

    bring("image,camera\na.png,south\n")

    assert metadata(credo_project, "camera") == {"a.png": "north"}


def test_each_manifest_in_a_zip_describes_its_own_folder(credo_project, tmp_path):
    folder = make_folder(tmp_path / "nights", ["1/a.png", "2/a.png"])
    for night in "12":
        write(folder / night / "Manifest.csv", f"image,night\na.png,{night}\n")

    result = crowdcut("import_images", "hits", shutil.make_archive(folder, "zip", folder))

    assert (metadata(credo_project, "night"), result["passed_over"]) == ({"1/a.png": "1", "2/a.png": "2"}, [])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "list.csv is empty"),
        ("a.png,north\nb.png,south\n", "line 1: the header holds the file name 'a.png'"),
        ("image,camera\na.png,north\nb.png,south,east\n", "line 3: the row has 3 cells"),
        ("image,camera,Camera\na.png,1,2\n", "two columns are called"),
        ("image,,camera\na.png,1,2\n", "line 2: '1' is in a column without a name"),
        ("image,camera\na.png,north\na,south\n", "line 3: 'a.png' has other metadata on line 2"),
        ("image,camera\nb.png,north\n", "line 2: 'b.png' fits several images"),
        ("image,camera\nx.png,north\n", r"No row of list\.csv names one of the images, such as 'a\.png'.*'x\.png'"),
        (f"image,note\na.png,{'x' * 70_000}\n", "line 2: the row holds more than 64 kB"),
        ("subject_id,metadata,locations\n1,[],{}\n", "line 2: the metadata cell is not a JSON object"),
        (subjects((1, {"file": "a.png", "note": "\0"}, "x.png")), "line 2: the row holds a character that is not text"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_manifest_is_refused_before_any_image_is_written(bring, credo_project, folder, text, cause):
    make_folder(folder, ["day/b.png"])

    with pytest.raises(CommandError, match=cause):
        bring(text)

    assert not credo_project.images.exists()


def test_a_manifest_cannot_mark_an_image_as_simulated(bring, credo_project):
    bring(f"image,#{SIMULATOR_KEY}\na.png,corsika\n")

    assert metadata(credo_project)["a.png"] == {"image": "a.png", f"manifest_{SIMULATOR_KEY}": "corsika"}


def test_volunteers_get_no_metadata(bring, credo_project):
    bring("image,answer\n" + "".join(f"{name},top-secret\n" for name in NAMES))

    assert "top-secret" not in json.dumps(Voter(credo_project, "v1").next())


def test_a_subjects_export_gives_each_image_its_subject_id(bring, credo_project):
    first = (51, {"Filename": "a.png", "subject_id": 1, "#ra": 1.5}, "x.png")
    report = bring(subjects(first, first, (52, {}, "b.png"), (53, {"Filename": "a.png"}, "y.png")))

    assert metadata(credo_project)["a.png"] == {
        "Filename": "a.png",
        "ra": "1.5",
        "subject_id": "51",
        "manifest_subject_id": "1",
    }
    assert metadata(credo_project, "subject_id")["night/b.png"] == "52"
    assert report["named"]["repeated_rows"] == ["list.csv, line 5: a.png"]


def test_an_export_whose_header_was_retyped_is_still_an_export(bring, credo_project):
    bring(subjects(("51.0", {"Filename": "a.png"}, "x.png")).replace("subject_id", "Subject ID"))

    assert metadata(credo_project, "subject_id") == {"a.png": "51"}


def test_pixels_attach_to_votes_that_knew_only_the_subject_id(bring, credo_project, tmp_path):
    crowdcut(
        "import_votes", "hits", write(tmp_path / "v.csv", "image,volunteer,label\n51,v1,spot\n"), "--create-missing"
    )

    bring(subjects((51, {"Filename": "b.png"}, "x.png")))

    assert (credo_project.images.count(), credo_project.images.get(counted=1).name) == (3, "night/b.png")
    assert_consistent(credo_project)


def test_zooniverses_own_manifest_and_export(credo_project, test_data, tmp_path):
    real = test_data / "zooniverse" / "cats-subjects"
    rows = list(csv.DictReader((real / "manifest.csv").read_text().splitlines()))
    folder = make_folder(tmp_path / "cats", [row["image"] for row in rows])

    crowdcut("import_images", "hits", folder, "--manifest", real / "manifest.csv")
    crowdcut("import_images", "hits", "--manifest", real / "subjects.csv")

    assert metadata(credo_project, "secret_description") == {row["image"]: row["#secret_description"] for row in rows}
    assert sorted(metadata(credo_project, "subject_id").values()) == ["458021", "458022", "458023"]
