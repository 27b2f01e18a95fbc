"""Time a volunteer's cycle (send an answer, receive the next task with its pixels) at two project sizes.

Run it from the checkout as `python -m benchmarks.volunteer_cycle`, with nothing else on the machine.
"""

import argparse
import csv
import itertools
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import requests

from tests.site import Site, free_port, wait_until

# Each task kind's preset, the command that simulates its images, the class that is answered, and its size.
KINDS = {"grid": ("muon", "simulate_muons", "muon", 36), "tag": ("credo", "simulate_hits", "spot", 1)}
ROUNDS, CYCLES_PER_ROUND, VOLUNTEERS = 10, {"grid": 36, "tag": 150}, 20


@dataclass
class Contender:
    name: str
    kind: str
    server: psutil.Process
    cycle: Callable[[], None]
    cpu_s: float = 0
    wall_s: list[float] = field(default_factory=list)

    def server_cpu_s(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self.server.children())

    def run_round(self) -> None:
        before = self.server_cpu_s()
        for _ in range(CYCLES_PER_ROUND[self.kind]):
            started = time.perf_counter()
            self.cycle()
            self.wall_s.append(time.perf_counter() - started)
        self.cpu_s += self.server_cpu_s() - before

    @property
    def cpu_ms(self) -> float:
        return 1000 * self.cpu_s / len(self.wall_s)


@contextmanager
def serving(process: subprocess.Popen, port: int) -> Iterator[psutil.Process]:
    server = psutil.Process(process.pid)
    try:
        wait_until(lambda: server.children() and any(c.laddr.port == port for c in server.net_connections()))
        yield server
    finally:
        process.terminate()
        process.wait()


def poster(port: int) -> Callable[[str, str, dict], dict]:
    session = requests.Session()
    session.trust_env = False

    def post(path: str, token: str, body: dict) -> dict:
        response = session.post(
            f"http://127.0.0.1:{port}/{path}", json=body, headers={"Authorization": f"Token {token}"}
        )
        response.raise_for_status()
        return response.json()

    return post


def fill(site: Site, kind: str, images: int) -> None:
    """Simulate the images, and retire a fifth of them with imported votes, so that the tables are not empty."""
    preset, simulate, label, _ = KINDS[kind]
    votes = site.run("create_project", kind, "--preset", preset)["votes"]
    site.run(simulate, kind, "--images", images)
    site.run("export", kind, "tallies", "-o", site.folder / "tallies.csv")
    with (site.folder / "tallies.csv").open() as listing, (site.folder / "votes.csv").open("w") as file:
        rows = csv.writer(file)
        rows.writerow(["image", "volunteer", "label"])
        for row in itertools.islice(csv.DictReader(listing), 0, None, 5):
            rows.writerows((row["image"], f"w{n}", label) for n in random.sample(range(500), votes))
    site.run("import_votes", kind, site.folder / "votes.csv")


def crowdcut(stack: ExitStack, folder: Path, images: int) -> Iterator[Contender]:
    site, port = Site(folder / str(images)), free_port()
    site.migrate()
    for kind in KINDS:
        fill(site, kind, images)
    tokens = list(site.run("create_token", *(f"v{n}" for n in range(VOLUNTEERS)))["tokens"].values())
    server = stack.enter_context(serving(site.start("web", "--bind", f"127.0.0.1:{port}", "--workers", 1), port))
    post = poster(port)

    def cycles(kind: str) -> Iterator[None]:
        api, (_, _, label, size) = f"api/v1/projects/{kind}/", KINDS[kind]
        tasks = {token: post(api + "next/", token, {})["task"] for token in tokens}
        for token in itertools.cycle(tokens):
            yield
            reply = post(api + "answers/", token, {"task": tasks[token]["id"], "labels": [label] * size})
            if reply["counted"] != size or not reply["task"]["images"][-1]["url"].startswith("data:"):
                raise RuntimeError("The cycle did not do its whole work.")
            tasks[token] = reply["task"]

    for kind in KINDS:
        yield Contender(f"Crowdcut, {images:,} images", kind, server, cycles(kind).__next__)


def floor(stack: ExitStack, folder: Path, images: int) -> Iterator[Contender]:
    port = free_port()
    command = [sys.executable, Path(__file__).with_name("floor.py"), folder / "floor.sqlite3", str(images), str(port)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    token = process.stdout.readline().strip()
    server, post = stack.enter_context(serving(process, port)), poster(port)

    def cycles(kind: str, task: list[int]) -> Iterator[None]:
        while True:
            yield
            task = post("cycle/", token, {"images": task, "labels": ["a"] * len(task), "size": KINDS[kind][3]})[
                "images"
            ]

    for kind, first in [("grid", 1), ("tag", images // 2)]:
        yield Contender(f"Bare DRF and ORM, {images:,} images", kind, server, cycles(kind, [first]).__next__)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=2000)
    parser.add_argument("--large", type=int, default=100_000)
    sizes = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder = Path(name)
        contenders = [
            *crowdcut(stack, folder, sizes.small),
            *crowdcut(stack, folder, sizes.large),
            *floor(stack, folder, sizes.large),
        ]
        for contender in contenders * 10:
            contender.cycle()
        # In turns, so that a change in the machine's speed falls on all alike.
        for contender in contenders * ROUNDS:
            contender.run_round()
    print("| task | server | CPU-ms a cycle | median ms a cycle |\n| --- | --- | --: | --: |")
    for kind in KINDS:
        small, large, bare = (contender for contender in contenders if contender.kind == kind)
        for each in (small, large, bare):
            print(f"| {kind} | {each.name} | {each.cpu_ms:.2f} | {1000 * statistics.median(each.wall_s):.2f} |")
        print(f"| {kind} | large ÷ small | {large.cpu_ms / small.cpu_ms:.2f} | |")
        print(f"| {kind} | large ÷ bare | {large.cpu_ms / bare.cpu_ms:.2f} | |")


if __name__ == "__main__":
    main()
