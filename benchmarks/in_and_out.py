"""Import images, import votes and export them, in Crowdcut and in Label Studio, one after the other.

Run it as `python -m benchmarks.in_and_out LABEL_STUDIO_ENVIRONMENT`, with nothing else on the machine.
Both get the same files. Crowdcut's commands are timed from start to exit, and its API until the job is done.
"""

import argparse
import csv
import io
import random
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import requests
from PIL import Image

from benchmarks import label_studio
from files.output import batched
from tests.site import Site, wait_until

CLASSES = ["spot", "track", "worm", "artefact"]
FILES_PER_UPLOAD = 100  # The most that Label Studio takes.
Answers = dict[str, list[str]]
seconds: dict[tuple[str, str], float] = {}


@contextmanager
def timed(work: str, way: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    seconds[work, way] = time.perf_counter() - started


def expect(found: int, wanted: int) -> None:
    if found != wanted:
        raise RuntimeError(f"Expected {wanted:,}, but found {found:,}: the work was not all done.")


def rows_in(content: bytes) -> int:
    return sum(1 for _ in csv.reader(io.StringIO(content.decode()))) - 1


def write_inputs(folder: Path, answers: Answers) -> None:
    """Dim 60×60 colour noise, like a phone's dark frames."""
    rng = np.random.default_rng(0)
    (folder / "images").mkdir()
    with zipfile.ZipFile(folder / "images.zip", "w") as archive:
        for name in answers:
            Image.fromarray(rng.poisson(0.3, (60, 60, 3)).astype(np.uint8)).save(folder / "images" / name)
            archive.write(folder / "images" / name, name)
    with (folder / "votes.csv").open("w") as file:
        rows = csv.writer(file)
        rows.writerow(["image", "volunteer", "label"])
        for name, labels in answers.items():
            rows.writerows(
                (name, f"w{n}", label) for n, label in zip(random.sample(range(200), len(labels)), labels, strict=True)
            )


def time_crowdcut(folder: Path, images: int, votes: int) -> None:
    with Site(folder / "crowdcut") as site:
        site.migrate()
        site.run("create_project", "command", "--preset", "credo")
        with timed("images", "command"):
            expect(site.run("import_images", "command", folder / "images")["added"], images)
        with timed("votes", "command"):
            expect(site.run("import_votes", "command", folder / "votes.csv")["counted"], votes)
        with timed("export", "command"):
            expect(site.run("export", "command", "votes", "-o", folder / "out.csv")["rows"], votes)

    # A site of its own, which has stored none of these files yet.
    with Site(folder / "crowdcut-api") as site, requests.Session() as session:
        site.serve()
        site.run("create_project", "api", "--preset", "credo")
        session.headers["Authorization"] = f"Token {site.run('create_token', 'staff', '--staff')['tokens']['staff']}"
        api = f"{site.url}/api/v1/projects/api/"

        def upload(path: str, file: Path) -> dict:
            with file.open("rb") as content:
                url = f"{api}jobs/{session.post(api + path, files={'file': content}).json()['id']}/"
            wait_until(lambda: session.get(url).json()["ended_at"], 3600)
            return session.get(url).json()["result"]

        with timed("images", "API"):
            expect(upload("images/", folder / "images.zip")["added"], images)
        with timed("votes", "API"):
            expect(upload("votes/import/", folder / "votes.csv")["counted"], votes)
        with timed("export", "API"):
            content = session.get(api + "votes.csv").content
        expect(rows_in(content), votes)


def time_label_studio(environment: Path, folder: Path, answers: Answers, votes: int) -> None:
    with label_studio.running(environment, folder / "label-studio") as peer:
        project, created = peer.create_project("images", CLASSES), 0
        with timed("images", "Label Studio"):
            for names in batched(answers, FILES_PER_UPLOAD):
                files = {name: (name, (folder / "images" / name).read_bytes(), "image/png") for name in names}
                created += peer.send("POST", f"{project}/import", files=files).json()["task_count"]
        expect(created, len(answers))

        project = peer.create_project("votes", CLASSES)
        tasks = [
            {"data": {"image": f"/images/{name}"}, "annotations": list(map(label_studio.annotation, labels))}
            for name, labels in answers.items()
        ]
        with timed("votes", "Label Studio"):
            expect(peer.send("POST", f"{project}/import", json=tasks).json()["annotation_count"], votes)
        with timed("export", "Label Studio"):
            content = peer.send("GET", f"{project}/export", params={"exportType": "CSV"}).content
        expect(rows_in(content), votes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environment", type=Path, help="a virtual environment with label-studio and gunicorn")
    parser.add_argument("--images", type=int, default=20_000)
    parser.add_argument("--votes-per-image", type=int, default=5)
    options = parser.parse_args()
    random.seed(0)
    answers = {f"{n:06}.png": random.choices(CLASSES, k=options.votes_per_image) for n in range(options.images)}
    images, votes = options.images, options.images * options.votes_per_image
    with tempfile.TemporaryDirectory() as name:
        write_inputs(Path(name), answers)
        time_crowdcut(Path(name), images, votes)
        time_label_studio(options.environment.absolute(), Path(name), answers, votes)
    print("| work | Label Studio | command | API |\n| --- | --: | --: | --: |")
    for work, title, count in [
        ("images", "import images", images),
        ("votes", "import votes", votes),
        ("export", "export votes", votes),
    ]:
        peer = seconds[work, "Label Studio"]
        ours = [f"{count / seconds[work, way]:,.0f}/s ({peer / seconds[work, way]:.1f}×)" for way in ("command", "API")]
        print(f"| {title} ({count:,}) | {count / peer:,.0f}/s | {' | '.join(ours)} |")


if __name__ == "__main__":
    main()
