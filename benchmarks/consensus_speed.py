"""Time consensus on simulated votes beside crowd-kit's, or the whole command on a site.

    python -m benchmarks.consensus_speed [--images N] [--without-crowd-kit]
    python -m benchmarks.consensus_speed --site FOLDER

FOLDER is a site that `benchmarks.large_project` made, and gains three label sets. Each measurement has a process
of its own, whose peak memory includes its libraries and the votes. Set OMP_NUM_THREADS=1 to compare CPU times.
"""

import argparse
import os
import resource
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from tests.aggregate import crowds
from tests.site import Site

PEER = "crowd-kit's dawid-skene"
STEPS = 20


def measure(method: str, images: int) -> tuple[float, float, int, np.ndarray]:
    """Return seconds, CPU seconds, peak megabytes and the probabilities. Both Dawid-Skenes take the same steps."""
    votes, _ = crowds.simulate([1, 14], images=images, volunteers=5000, per_image=10)
    if method == PEER:
        from crowdkit.aggregation import DawidSkene

        fit = partial(DawidSkene(n_iter=STEPS, tol=-np.inf).fit_predict_proba, crowds.crowd_kit_table(votes))
    else:
        settings = {"max_steps": STEPS, "tolerance": -np.inf} if method == "dawid-skene" else {}
        fit = partial(crowds.METHODS[method].estimate, votes, **settings)
    started, started_cpu = time.perf_counter(), time.process_time()
    result = fit()
    seconds, cpu_s = time.perf_counter() - started, time.process_time() - started_cpu
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return seconds, cpu_s, peak_mb, result.sort_index().sort_index(axis=1).to_numpy() if method == PEER else result


def show(name: str, seconds: float, cpu_s: float, peak_mb: int) -> None:
    print(f"{name:36} {seconds:7.2f} s {cpu_s:7.2f} CPU-s {peak_mb:6} MB", flush=True)


def compare(images: int, methods: list[str]) -> None:
    print(f"{10 * images:,} simulated votes on {images:,} images")
    results = {}
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for method in methods:
            results[method] = pool.submit(measure, method, images).result()
            show(method, *results[method][:3])
    if PEER in results:
        ours, theirs = results["dawid-skene"], results[PEER]
        print(
            f"Dawid-Skene is {theirs[0] / ours[0]:.1f} times as fast ({theirs[1] / ours[1]:.1f} in CPU time), in "
            f"{ours[2] / theirs[2]:.0%} of the memory. "
            f"Probabilities differ by up to {abs(ours[3] - theirs[3]).max():.0e}."
        )


def time_commands(site: Site, slug: str) -> None:
    for method in crowds.METHODS:
        started = time.perf_counter()
        name = f"{method}-{time.time_ns()}"
        process = site.start("make_labels", slug, name, "--method", method, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"make_labels --method {method} failed.")
        seconds = time.perf_counter() - started
        show(f"make_labels --method {method}", seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--images", type=int, default=605_057)
    parser.add_argument("--without-crowd-kit", action="store_true")
    parser.add_argument("--site", type=Path)
    parser.add_argument("--project", default="large", metavar="SLUG")
    options = parser.parse_args()
    if options.site:
        time_commands(Site(options.site.resolve()), options.project)
    else:
        compare(options.images, [*crowds.METHODS, *([] if options.without_crowd_kit else [PEER])])


if __name__ == "__main__":
    main()
