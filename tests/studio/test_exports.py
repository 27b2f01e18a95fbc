import csv
import io
import json
import zipfile

import polars as pl
import pytest
from django.core.management import CommandError
from django.utils import timezone
from rest_framework.test import APIClient

from aggregate.cutoffs import cutoff_rule
from aggregate.exports import rule_rows
from annotate.exclusion import set_excluded
from annotate.exports import tally_rows, vote_rows
from annotate.importers.storing import remove_import
from annotate.ledger import open_ledger
from annotate.merging import merge_guest
from annotate.models import Vote
from annotate.projects import create_project
from annotate.record import stamp
from files.errors import ConflictError
from jobs.services import create_job
from people.models import Volunteer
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
    for what, path in [(["votes"], "votes.csv"), (["tallies"], "tallies.csv"), (["labels", "v1.0"], FILES[4])]:
        result = crowdcut("export", "pets", *what, "-o", tmp_path / "out.csv")

        assert (tmp_path / "out.csv").read_bytes() == fetch(path)
        assert result["rows"] == len(rows(fetch(path))) - 1


def test_the_dataset_holds_each_original_once_inside_its_class_folder(project):
    archive = zipfile.ZipFile(io.BytesIO(fetch("label-sets/v1.0.zip")))

    listed = {row["image"]: row["file"] for row in csv.DictReader(io.TextIOWrapper(archive.open("labels.csv")))}
    files = {image: archive.read(file) for image, file in listed.items()}
    assert files == {"b/x.png": png(0), "B_x.png": png(1), "c.png": png(2)}
    assert len({name.casefold() for name in archive.namelist()}) == 8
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


@pytest.mark.parametrize("name", ["votes", "tallies", "label-sets/v1.0"])
def test_the_three_formats_hold_the_same_table(project, name):
    parquet = pl.read_parquet(fetch(f"{name}.parquet"))

    assert parquet.to_dicts() == [json.loads(line) for line in fetch(f"{name}.jsonl").splitlines()]
    assert parquet.shape == pl.read_csv(fetch(f"{name}.csv")).shape
    assert len(parquet) >= 3


@pytest.mark.parametrize("path", [path for path in FILES if ".csv" in path])
def test_no_cell_or_heading_can_run_as_a_formula(project, path):
    add_pictures(project, {"@SUM(1).png": png(7), "-2+3.png": png(8)})
    Voter(project, "another").answer_all("=dog")

    cells = [cell for row in rows(fetch(path)) for cell in row]

    assert "'=dog" in cells
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]


def test_times_are_iso_8601_in_utc(project):
    first = project.votes.earliest("pk").created_at

    assert json.loads(fetch("votes.jsonl").splitlines()[0])["created_at"] == first.isoformat(timespec="seconds")


class Mirror:
    """A copy of the votes that is kept up to date through the cursor alone."""

    def __init__(self):
        self.cursor, self.votes = 0, {}

    def update(self):
        response = api_client("scientist", staff=True).get(f"{API}votes.jsonl?since={self.cursor}")
        changes = [json.loads(line) for line in response.getvalue().splitlines()]
        self.cursor = int(response["Crowdcut-Cursor"])
        self.votes |= {vote["id"]: vote for vote in changes}
        whole = [json.loads(line) for line in fetch("votes.jsonl").splitlines()]
        assert [dict(list(vote.items())[:5]) for _, vote in sorted(self.votes.items())] == whole
        return [vote["status"] for vote in changes]


def test_the_cursor_brings_new_undone_excluded_and_merged_votes_and_nothing_else(project):
    mirror, voter = Mirror(), Voter(project, "second")
    assert mirror.update() == ["counted"] * 3
    assert mirror.update() == []

    task = voter.next()
    voter.answer(task, "=dog")
    assert mirror.update() == ["counted"]
    voter.ask("undo", task=task["id"])
    assert mirror.update() == ["undone"]
    first, second = (Volunteer.objects.get(user__username=name) for name in ("a-real-name", "second"))
    set_excluded(project, first, True)
    assert mirror.update() == ["excluded"] * 3
    merge_guest(first, second)
    assert len(mirror.update()) == 3
    assert {vote["volunteer"] for vote in mirror.votes.values()} == {second.pseudonym}


def test_the_command_gives_the_next_cursor_and_adds_columns_only_with_one(project, tmp_path, monkeypatch):
    monkeypatch.setattr("annotate.exports.BATCH_ROWS", 2)
    path = tmp_path / "votes.csv"

    assert crowdcut("export", "pets", "votes", "-o", path, "--since", 0) == {"rows": 3, "cursor": 3, "file": str(path)}
    assert path.read_text().startswith("image,volunteer,label,counted,created_at,id,status,cursor\n")
    assert crowdcut("export", "pets", "votes", "-o", path, "--since", 2)["rows"] == 1
    with pytest.raises(CommandError, match="4 is no cursor of pets"):
        crowdcut("export", "pets", "votes", "-o", path, "--since", 4)


def half_import(project):
    """An import at work, with one of its votes stored."""
    job = create_job("tests", {}, title="Import", scope=project.scope, background=False, rollback=remove_import)
    vote = (project.images.first().pk, Volunteer.objects.create().pk, 0, Vote.Status.COUNTED, stamp(timezone.now()))
    with open_ledger(project) as ledger:
        ledger.votes.add([vote], job_id=job.pk)


@pytest.mark.parametrize("path", ["votes.csv", "votes.csv?since=0", "votes/", "tallies.parquet", FILES[3]])
def test_votes_are_not_handed_out_while_an_import_is_unfinished(project, path):
    half_import(project)

    response = api_client("scientist", staff=True).get(API + path)

    assert (response.status_code, response.json()["code"]) == (409, "conflict")


def test_an_image_does_not_list_the_votes_of_an_unfinished_import(project):
    half_import(project)

    response = api_client("scientist", staff=True).get(f"{API}images/{project.images.first().pk}/")

    assert len(response.json()["votes"]) == 1


@pytest.mark.parametrize("since", [None, 0])
def test_an_import_that_starts_during_an_export_of_votes_stays_out_of_it(project, since):
    table, cursor = vote_rows(project, since=since)
    half_import(project)

    assert (len(list(table.rows)), cursor) == (3, 3)


@pytest.mark.parametrize("export", [tally_rows, lambda project: rule_rows(cutoff_rule(project, 50, 0))])
def test_an_import_that_starts_during_an_export_of_tallies_fails_it(project, export, tmp_path):
    table = export(project)
    crowdcut("import_votes", "pets", write(tmp_path / "more.csv", "image,volunteer,label\nd.png,x,../cat\n"))

    with pytest.raises(ConflictError, match="began during the export"):
        list(table.rows)
