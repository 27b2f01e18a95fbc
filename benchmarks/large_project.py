"""Make a site of the muon study's size, while a volunteer votes: 605,057 tiny images with ten made-up votes each.

Run it as `python -m benchmarks.large_project FOLDER`. The site stays in FOLDER/data, for other benchmarks.
"""

import argparse
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import requests
from PIL import Image

from tests.site import Site

SLUG, VOTES, VOLUNTEERS, DAYS = "large", 10, 5000, 200
OPEN_SHARE = 0.02


def name_of(number: int) -> str:
    return f"night-{number // 5000:03}/{number:06}.png"


def write_images(folder: Path, images: int) -> None:
    rng = np.random.default_rng(0)
    for number in range(images):
        path = folder / name_of(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 256, (8, 8), np.uint8)).save(path)


def write_votes(path: Path, images: int) -> None:
    """Leave a few images without votes, so that volunteers have work."""
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        file.write("image,volunteer,label,created_at\n")
        for number in range(int(images * (1 - OPEN_SHARE))):
            chance = rng.beta(2, 1.5) if rng.random() < 0.065 else 0.02
            first, step = rng.integers(VOLUNTEERS), rng.integers(1, VOLUNTEERS // VOTES)
            day = np.datetime64("2026-01-01") + DAYS * number // images
            for vote, seen in enumerate(rng.random(VOTES) < chance):
                label = "muon" if seen else "non-muon"
                file.write(f"{name_of(number)},w{(first + vote * step) % VOLUNTEERS},{label},{day} 12:00:00\n")


class Voter(threading.Thread):
    """Answers a grid five times a second in a small project of the same site, and notes each wait."""

    def __init__(self, site: Site) -> None:
        super().__init__(daemon=True)
        site.run("create_project", "small", "--preset", "muon", "--votes", 100)
        site.run("simulate_muons", "small", "--images", 4000)
        self.tokens = list(site.run("create_token", *(f"v{n}" for n in range(100)))["tokens"].values())
        self.api = f"{site.url}/api/v1/projects/small/"
        self.waits_s: list[float] = []
        self.enough = threading.Event()

    def run(self) -> None:
        session = requests.Session()
        for token in self.tokens:
            session.headers["Authorization"] = f"Token {token}"
            task = session.post(self.api + "next/").json()["task"]
            while task:
                if self.enough.wait(0.2):
                    return
                started = time.perf_counter()
                answer = {"task": task["id"], "labels": ["muon"] * len(task["images"])}
                task = session.post(self.api + "answers/", json=answer).json()["task"]
                self.waits_s.append(time.perf_counter() - started)


def measure(site: Site, voter: Voter, *arguments: object) -> None:
    """Run a command, and print its time, the peak memory of all its processes, and the voter's waits."""
    started, peak, voter.waits_s = time.perf_counter(), 0, []
    command = site.start(*arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    process = psutil.Process(command.pid)
    while command.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
        time.sleep(0.1)
    if command.returncode or not voter.is_alive():
        raise RuntimeError(f"{arguments[0]} or the voter failed.")
    median, longest = 1000 * np.percentile(voter.waits_s, [50, 100])
    name = " ".join(getattr(argument, "name", argument) for argument in arguments)
    print(
        f"| `{name}` | {time.perf_counter() - started:.0f} | {peak >> 20} | {median:.0f} | {longest:.0f} |", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=605_057)
    options = parser.parse_args()
    with Site(options.folder.resolve()) as site:
        if not (site.folder / "votes.csv").exists():
            write_images(site.folder / "images", options.images)
            write_votes(site.folder / "votes.csv", options.images)
        site.serve()
        site.run("create_project", SLUG, "--preset", "muon")
        voter = Voter(site)
        voter.start()
        print("| command | seconds | peak MB | median wait, ms | longest wait, ms |\n| --- | --: | --: | --: | --: |")
        measure(site, voter, "import_images", SLUG, site.folder / "images")
        measure(site, voter, "import_votes", SLUG, site.folder / "votes.csv")
        measure(site, voter, "make_labels", SLUG, "paper", "--cutoffs", "20,0")
        measure(site, voter, "make_labels", SLUG, "crowd", "--method", "dawid-skene")
        measure(site, voter, "export", SLUG, "votes", "-o", site.folder / "out.csv")
        voter.enough.set()
        voter.join()


if __name__ == "__main__":
    main()
