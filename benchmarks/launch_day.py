"""Simulated guests answer grids at a fixed rate, while the site's own worker trains a network.

Run it as `python -m benchmarks.launch_day`, with nothing else on the machine. It exits with 1 if a target is missed.
"""

import argparse
import csv
import http.client
import math
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import psycopg
import requests

from benchmarks.clients import Client
from tests import servers
from tests.site import Site, wait_until

SLUG, GRID, VOTES, MUON_SHARE = "launch", 36, 10, 0.065
API = f"/api/v1/projects/{SLUG}/"
TARGET_P95_MS = 200
STEP_S, STEP_FACTOR, STEPS = 10, 1.2, 14
THREAD_LIMITS = ("OMP_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS")


class Guest:
    """Does what the labelling page does, with cookies, a connection and a network of its own."""

    def __init__(self, url: str, number: int, *, may_run_out: bool) -> None:
        self.url, self.rng, self.may_run_out = url, random.Random(number), may_run_out
        self.headers = {"X-Forwarded-For": f"2001:db8:{number:x}::1"}
        self.tasks: list[dict[str, Any]] = []
        self.labels: list[str] = []
        self.acknowledged: Counter[str] = Counter()

    def arrive(self) -> None:
        page = requests.get(f"{self.url}/projects/{SLUG}/label/", headers=self.headers, timeout=120)
        page.raise_for_status()
        self.client = Client(self.url, page.cookies.get_dict(), **self.headers)
        self.post("next")

    def answer(self) -> None:
        """After an error, the next turn sends the same answer again. With nothing to answer, it asks for more."""
        if not self.tasks:
            self.post("next")
            return
        task = self.tasks[0]
        self.labels = self.labels or ["muon" if self.rng.random() < MUON_SHARE else "non-muon" for _ in task["images"]]
        reply = self.post("answers", task=task["id"], labels=self.labels)
        gold = {feedback["index"] for feedback in reply.get("feedback", [])}
        self.acknowledged.update(label for place, label in enumerate(self.labels) if place not in gold)
        self.labels = []
        if not self.may_run_out and [len(task["images"]) for task in self.tasks] != [GRID, GRID]:
            raise RuntimeError("The reply did not bring a whole grid.")

    def post(self, path: str, **body: object) -> dict[str, Any]:
        loaded = {task["id"]: task for task in self.tasks}
        reply = self.client.send("POST", f"{API}{path}/", body | {"ahead": True, "loaded": list(loaded)})
        self.tasks = [loaded.get(task["id"], task) for task in (reply["task"], reply["ahead"]) if task]
        return reply


@dataclass
class Spell:
    """Turns that were timed from when they were due, so that a slow server cannot slow the load down."""

    waits_ms: list[float] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    seconds: float = 0
    cpu_s: Counter[str] = field(default_factory=Counter)

    def take_turn(self, due: float, act: Callable[[], None]) -> None:
        time.sleep(max(0, due - time.perf_counter()))
        try:
            act()
        except (OSError, http.client.HTTPException, RuntimeError, LookupError, AttributeError) as error:
            self.errors.append(repr(error))
        self.waits_ms.append(1000 * (time.perf_counter() - due))

    @property
    def p95_ms(self) -> float:
        return float(np.percentile(self.waits_ms, 95))

    @property
    def is_good(self) -> bool:
        return not self.errors and self.p95_ms < TARGET_P95_MS

    def show(self, name: str) -> None:
        turns = len(self.waits_ms)
        waits = (f"{wait_ms:,.0f}" for wait_ms in np.percentile(self.waits_ms, [50, 95, 99, 100]))
        costs = (f"{1000 * self.cpu_s[part] / turns:.1f}" for part in ("web", "postgresql", "client"))
        training = f"{self.cpu_s['training'] / self.seconds:.2f}"
        print(f"| {name}", f"{turns:,}", len(self.errors), *waits, *costs, f"{training} |", sep=" | ", flush=True)


class SiteInThisSession(Site):
    """Linux shares the cores out by session first, and low priority counts only within one.

    In a session of its own, the training would compete with PostgreSQL and the clients as their equal.
    """

    def start(self, *arguments: object, start_new_session: bool = False, **options: Any) -> subprocess.Popen:
        return super().start(*arguments, process_group=0 if start_new_session else None, **options)


class Launch:
    def __init__(self, stack: ExitStack, set_up: str, options: argparse.Namespace, grids: int) -> None:
        volunteers = options.volunteers
        environment, self.postgresql = {"CROWDCUT_PROXIES": "1"}, None
        if set_up == "postgresql":
            self.postgresql, redis = stack.enter_context(servers.postgresql()), stack.enter_context(servers.redis())
            environment |= {"DATABASE_URL": servers.empty_database(self.postgresql.url), "REDIS_URL": redis.url}
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.site = site = stack.enter_context(SiteInThisSession(folder, **environment))
        for name in THREAD_LIMITS:  # The training gets what it would get on a real site.
            site.environment.pop(name, None)
        self.inside(f"prepare({SLUG!r}, {options.retire!r})")
        self.token = site.run("create_token", "admin", "--staff")["tokens"]["admin"]
        site.serve()
        self.trainings = [self.start_training(), self.start_training()]  # One waits, in case the other ends.

        # Each volunteer also holds two grids, and none gets an image twice.
        self.images = options.images or math.ceil(1.05 * GRID * (grids + 2 * volunteers) / min(VOTES, volunteers))
        before = self.database_bytes()
        self.inside(f"add_copies({SLUG!r}, {self.images})")
        self.image_bytes = (self.database_bytes() - before) / self.images
        os.sync()
        wait_until(lambda: (job := self.training())["stage"] == "Training" and job["done"], 600)

        self.guests = [Guest(site.url, number, may_run_out=bool(options.images)) for number in range(volunteers)]
        self.threads = stack.enter_context(ThreadPoolExecutor(volunteers))
        self.stopping = threading.Event()
        stack.callback(self.stopping.set)
        self.trained_throughout = True

    @property
    def staff(self) -> Client:
        """A new connection each time, since the server closes one that has been idle during the set-up."""
        return Client(self.site.url, {}, Authorization=f"Token {self.token}")

    def inside(self, call: str) -> None:
        script = f"from benchmarks import launch_site; launch_site.{call}"
        status, _, errors = self.site.attempt("shell", "--no-imports", "-c", script)
        if status:
            raise RuntimeError(errors)

    def start_training(self) -> int:
        return self.staff.send("POST", f"{API}runs/", {"labels": "truth", "epochs": 1000})["job"]["id"]

    def training(self) -> dict[str, Any]:
        job = self.staff.send("GET", f"{API}jobs/{self.trainings[0]}/")
        if job["state"] == "failed":
            raise RuntimeError(f"The training failed: {job['error']}")
        if job["state"] == "done":
            self.trainings = [self.trainings[1], self.start_training()]
        return job

    def database_bytes(self) -> int:
        if url := self.site.environment["DATABASE_URL"]:
            database, query = psycopg.connect(url), "SELECT pg_database_size(current_database())"
        else:
            database = sqlite3.connect(self.site.folder / "data/crowdcut.sqlite3")
            query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        with closing(database):
            return database.execute(query).fetchone()[0]

    def cpu_s(self) -> Counter[str]:
        used = Counter(client=time.process_time())
        parts = {process: process.cmdline() for process in psutil.Process(self.site.server.pid).children()}
        if self.postgresql:
            parts[psutil.Process(self.postgresql.process.pid)] = ["postgresql"]
        for first, words in parts.items():
            for process in [first, *first.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    for part in {"web", "training", "postgresql"}.intersection(words):
                        used[part] += sum(process.cpu_times()[:4])  # With its children that have ended.
        return used

    def play(self, act: Callable[[Guest], None], *, every_s: float, for_s: float) -> Spell:
        """Each guest acts every so often, at moments of its own that vary by up to a quarter of that time."""

        def follow(guest: Guest) -> None:
            for due in np.arange(guest.rng.uniform(0, every_s), for_s, every_s):
                if not self.stopping.is_set():
                    spell.take_turn(began + due + guest.rng.uniform(0, every_s / 4), lambda: act(guest))

        spell, before, began = Spell(), self.cpu_s(), time.perf_counter() + 0.5
        playing = [self.threads.submit(follow, guest) for guest in self.guests]
        while wait(playing, timeout=5).not_done:
            self.trained_throughout &= self.training()["state"] in ("running", "done")
        for each in playing:
            each.result()
        spell.seconds, spell.cpu_s = time.perf_counter() - began, self.cpu_s() - before
        return spell

    def audit(self) -> tuple[int, int, int, bool]:
        """Count the acknowledged votes, those of them that are not stored, and any that are stored beyond them."""
        for job in self.trainings:
            with suppress(http.client.HTTPException):  # It may just have ended.
                self.staff.send("POST", f"{API}jobs/{job}/cancel/")
        self.site.run("export", SLUG, "votes", "-o", path := self.site.folder / "votes.csv")
        with path.open() as file:
            stored = Counter(vote["label"] for vote in csv.DictReader(file))
        acknowledged = sum((guest.acknowledged for guest in self.guests), Counter())
        verified = self.site.attempt("verify")[0] == 0
        return acknowledged.total(), (acknowledged - stored).total(), (stored - acknowledged).total(), verified


def run(set_up: str, options: argparse.Namespace) -> bool:
    spells = [(options.every, 60 * options.minutes)]
    if options.saturate:
        spells = [(options.every / STEP_FACTOR**step, STEP_S) for step in range(STEPS)]
    grids = sum(options.volunteers * math.ceil(for_s / every_s) for every_s, for_s in spells)
    with ExitStack() as stack:
        began = time.perf_counter()
        launch = Launch(stack, set_up, options, grids)
        print(f"\n{set_up}: {launch.images:,} images, set up in {time.perf_counter() - began:.0f} s\n")
        print(
            "| Load | Turns | Errors | p50, ms | p95 | p99 | Longest | CPU-ms a turn: web | PostgreSQL | client "
            "| Cores for training |\n| --- |" + " --: |" * 10
        )
        arrival = launch.play(Guest.arrive, every_s=2 * options.every, for_s=2 * options.every)
        arrival.show(f"{options.volunteers:,} open the page")
        played, before, best = [], launch.database_bytes(), 0.0
        for every_s, for_s in spells:
            played.append(spell := launch.play(Guest.answer, every_s=every_s, for_s=for_s))
            spell.show(f"{options.volunteers / every_s:,.0f} grids a second")
            if not spell.is_good:
                break
            best = options.volunteers / every_s
        grown = launch.database_bytes() - before
        acknowledged, lost, extra, verified = launch.audit()

    errors = Counter(error for spell in [arrival, *played] for error in spell.errors)
    print(f"\n{acknowledged:,} votes were acknowledged: {lost:,} are lost, and {extra:,} others are stored.")
    print(f"The database took {launch.image_bytes:,.0f} bytes an image and {grown / max(acknowledged, 1):,.0f} a vote.")
    for error, count in errors.most_common(5):
        print(f"{count:,} × {error}")
    if options.saturate:
        limit = "It was still not saturated at" if played[-1].is_good else "The last step that met the targets was"
        print(f"{limit} {best:,.0f} grids a second, or {best * options.every:,.0f} volunteers.")
    targets = {
        "no error": not errors,
        "no vote lost or doubled": not lost and not extra,
        "`verify` is clean": verified,
        f"p95 under {TARGET_P95_MS} ms": played[0].p95_ms < TARGET_P95_MS,
        "a model trained throughout": launch.trained_throughout,
    }
    print("; ".join(f"{target}: {'met' if met else 'MISSED'}" for target, met in targets.items()))
    return all(targets.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--set-up", choices=["sqlite", "postgresql"], action="append", help="the latter has Redis (default: both)")
    add("--volunteers", type=int, default=500)
    add("--every", type=float, default=10, metavar="S", help="seconds between a volunteer's answers (default: 10)")
    add("--minutes", type=float, default=10)
    add("--images", type=int, help="with few, the project ends during the run (default: enough for the fixed rule)")
    add("--retire", choices=["fixed", "adaptive"], default="fixed", help="give the latter more --images")
    add("--saturate", action="store_true", help=f"answer a fifth faster every {STEP_S} s, until a target is missed")
    options = parser.parse_args()
    met = [run(set_up, options) for set_up in options.set_up or ["sqlite", "postgresql"]]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
