"""Exports from a real server."""

import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import requests

from tests.site import Site
from tests.support import png, write

VOTERS = 6


def test_the_cursor_misses_nothing_while_volunteers_vote_and_undo(either_site, tmp_path):
    site = either_site
    (tmp_path / "images").mkdir()
    for number in range(60):
        (tmp_path / "images" / f"{number}.png").write_bytes(png(number))
    site.run("create_project", "rings", "--preset", "muon", "--grid", "2x2")
    site.run("import_images", "rings", tmp_path / "images")
    tokens = site.run("create_token", *(f"v{number}" for number in range(VOTERS)), "--staff")["tokens"]
    site.serve()

    def send(token, method, path, **body):
        url, headers = f"{site.url}/api/v1/projects/rings/{path}", {"Authorization": f"Token {token}"}
        response = requests.request(method, url, json=body or None, headers=headers, timeout=60)
        assert response.status_code == 200, response.text
        return response

    def vote(token):
        """Every answer is undone once, and given again."""
        task = send(token, "POST", "next/").json()["task"]
        while task:
            send(token, "POST", "answers/", task=task["id"], labels=["muon"] * len(task["images"]))
            task = send(token, "POST", "undo/", task=task["id"]).json()["task"]
            labels = ["non-muon"] * len(task["images"])
            task = send(token, "POST", "answers/", task=task["id"], labels=labels).json()["task"]

    def changes(since):
        response = send(tokens["v0"], "GET", f"votes.jsonl?since={since}")
        votes = [json.loads(line) for line in response.text.splitlines()]
        return {vote["id"]: vote for vote in votes}, response.headers["Crowdcut-Cursor"]

    mirror, cursor, updates, at_work = {}, 0, 0, True
    with ThreadPoolExecutor(VOTERS) as crowd:
        voters = [crowd.submit(vote, token) for token in tokens.values()]
        while at_work:
            at_work = not all(voter.done() for voter in voters)
            changed, cursor = changes(cursor)
            mirror |= changed
            updates += bool(changed)
            time.sleep(0.02)
    for voter in voters:
        voter.result()

    assert updates > 2
    assert mirror == changes(0)[0]
    statuses = [vote["status"] for vote in mirror.values()]
    assert statuses.count("counted") == statuses.count("undone") == 60 * VOTERS
    whole = [json.loads(line) for line in send(tokens["v0"], "GET", "votes.jsonl").text.splitlines()]
    assert whole == [dict(list(mirror[key].items())[:5]) for key in sorted(mirror)]


@pytest.fixture(scope="module")
def damaged_site(tmp_path_factory):
    """The last of many votes has a class that does not exist, and the last labelled image has lost its file."""
    folder = tmp_path_factory.mktemp("damaged")
    for name in ("muon/a.png", "non-muon/z.png"):
        (folder / "images" / name).parent.mkdir(parents=True)
        (folder / "images" / name).write_bytes(png(len(name), size=400))
    votes = "".join(f"{image},v{number},muon\n" for number in range(3000) for image in "az")
    with Site(folder / "site") as site:
        site.migrate()
        site.run("create_project", "rings", "--preset", "muon")
        site.run("import_images", "rings", folder / "images")
        site.run("import_votes", "rings", write(folder / "votes.csv", f"image,volunteer,label\n{votes}"))
        site.run("import_labels", "rings", "all", folder / "images")
        with closing(sqlite3.connect(site.folder / "data" / "crowdcut.sqlite3")) as database, database:
            database.execute("UPDATE annotate_vote SET label = 9 WHERE id = (SELECT max(id) FROM annotate_vote)")
            database.execute("UPDATE annotate_image SET file = 'lost.png' WHERE name = 'non-muon/z.png'")
        token = site.run("create_token", "scientist", "--staff")["tokens"]["scientist"]
        site.serve()
        yield site, {"Authorization": f"Token {token}"}


@pytest.mark.parametrize("path", ["votes.csv", "votes.jsonl", "votes.parquet", "label-sets/all.zip"])
def test_an_error_in_mid_stream_breaks_the_transfer(damaged_site, path):
    site, headers = damaged_site
    received = []

    response = requests.get(f"{site.url}/api/v1/projects/rings/{path}", headers=headers, stream=True, timeout=60)
    assert response.status_code == 200
    with pytest.raises(requests.exceptions.ChunkedEncodingError):
        received.extend(response.iter_content(None))

    # For whoever misses the broken transfer, the file itself says so.
    before, _, after = b"".join(received).partition(b'"ERROR: the export failed here')
    assert before
    assert after.endswith(b"this file is incomplete.\n")


def test_a_command_that_fails_in_mid_stream_keeps_the_earlier_file(damaged_site, tmp_path):
    path = write(tmp_path / "votes.csv", "earlier")

    status, _, _ = damaged_site[0].attempt("export", "rings", "votes", "-o", path)

    assert status != 0
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"votes.csv": "earlier"}
