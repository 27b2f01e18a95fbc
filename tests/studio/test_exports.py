import csv
import io
import json
import zipfile

import pytest
from django.core.management import CommandError
from rest_framework.test import APIClient

from annotate.projects import create_project
from tests.support import add_pictures, api_client, crowdcut, png, write
from tests.voting import Voter

API = "/api/v1/projects/pets/"
FILES = ["votes.csv", "votes.jsonl", "tallies.csv", "labels.csv?x=50&y=0", "label-sets/v1.0.csv", "label-sets/v1.0.zip"]


@pytest.fixture
def project(db, tmp_path):
    project = create_project("pets", kind="tag", classes=["../cat", "=dog"], votes_needed=3)
    add_pictures(project, {"b/x.png": png(0), "B_x.png": png(1), "c.png": png(2), "d.png": png(3)})
    tallies = "image,../cat,=dog,abstain\nb/x.png,1,0,1\nB_x.png,2,0,0\nc.png,0,3,0\n"
    crowdcut("import_votes", "pets", write(tmp_path / "tallies.csv", tallies))
    Voter(project, "a-real-name").answer_all("../cat")
    crowdcut("make_labels", "pets", "v1.0", "--cutoffs", "50,0")
    return project


def fetch(path):
    response = api_client("scientist", staff=True).get(API + path, HTTP_ACCEPT="text/csv")
    assert response.status_code == 200
    return b"".join(response.streaming_content)


def rows(content):
    return sorted(csv.reader(io.StringIO(content.decode())))


def test_tallies_count_abstentions_in_their_percentages(project):
    assert rows(fetch("tallies.csv")) == [
        ["B_x.png", "retired", "3", "3", "100.0", "0", "0.0", "0"],
        ["b/x.png", "retired", "3", "2", "66.6667", "0", "0.0", "1"],
        ["c.png", "retired", "3", "0", "0.0", "3", "100.0", "0"],
        ["d.png", "open", "1", "1", "100.0", "0", "0.0", "0"],
        ["image", "state", "votes", "../cat", "../cat_percent", "'=dog", "'=dog_percent", "abstain"],
    ]


def test_votes_name_volunteers_only_by_pseudonym(project):
    content = fetch("votes.jsonl")

    votes = [json.loads(line) for line in content.splitlines()]
    assert list(votes[0]) == ["image", "volunteer", "label", "counted", "created_at"]
    assert (len(votes), len({vote["volunteer"] for vote in votes})) == (3, 1)
    assert b"a-real-name" not in content


def test_the_command_and_the_api_write_the_same_files(project, tmp_path):
    for what, path in [(["votes"], "votes.csv"), (["tallies"], "tallies.csv"), (["labels", "v1.0"], FILES[3])]:
        result = crowdcut("export", "pets", *what, "-o", tmp_path / "out.csv")

        assert (tmp_path / "out.csv").read_bytes() == fetch(path)
        assert result["rows"] == len(rows(fetch(path))) - 1


def test_the_dataset_holds_each_original_once_inside_its_class_folder(project):
    archive = zipfile.ZipFile(io.BytesIO(fetch("label-sets/v1.0.zip")))

    listed = {row["image"]: row["file"] for row in csv.DictReader(io.TextIOWrapper(archive.open("labels.csv")))}
    files = {image: archive.read(file.removeprefix("'")) for image, file in listed.items()}
    assert files == {"b/x.png": png(0), "B_x.png": png(1), "c.png": png(2)}
    assert len({name.casefold() for name in archive.namelist()}) == 6
    assert all(name.count("/") <= 1 and not name.startswith(".") for name in archive.namelist())
    assert "../cat ≥ 50 %, =dog ≥ 100 %" in archive.read("README.md").decode()


@pytest.mark.parametrize("path", FILES)
def test_exports_are_for_staff_only(project, path):
    assert APIClient().get(API + path).status_code == 401
    assert api_client("volunteer").get(API + path).status_code == 403


@pytest.mark.parametrize(("query", "cause"), [("x=20&y=20", "Y must be below X"), ("x=20", "y: This field")])
def test_bad_cutoffs_in_the_address_are_explained(project, query, cause):
    response = api_client("scientist", staff=True).get(f"{API}labels.csv?{query}")

    assert (response.status_code, cause in response.json()["detail"]) == (400, True)


def test_an_unknown_extension_is_refused(project, tmp_path):
    with pytest.raises(CommandError, match=r"\.csv or \.jsonl or \.parquet"):
        crowdcut("export", "pets", "votes", "-o", tmp_path / "votes.xlsx")
