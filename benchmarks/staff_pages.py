"""Time a project's staff pages, with each image filter, and fail if one takes half a second of CPU or more.

Run it as `CROWDCUT_DATA=FOLDER/data python -m benchmarks.staff_pages` on the site of `benchmarks.large_project`.
It adds the admin `benchmark` to that site. With PostgreSQL, read the wall time: the database's CPU is not counted.
"""

import argparse
import os
import statistics
import sys
import time

import django

LIMIT_S = 0.5
REPEATS = 3
QUERIES = {
    "cutoffs/": ["min_votes=1"],
    "settings/votes/": ["votes=5", "votes=15"],
    "images/": [
        *("name=png", "name=nothing", "after=600000", "before=300000"),
        *(f"state={state}" for state in ("open", "retired", "gold", "archived", "no-pixels")),
        *("flag=any", "min_percent=20", "min_percent=100", "min_percent=41&max_percent=42"),
        *("min_percent=0&state=gold", "label_set=paper", "label_set=paper&label=muon"),
        *("label_set=paper&label=non-muon", "label_set=paper&label=non-muon&min_percent=90"),
        *("metadata_key=run", "metadata_key=nothing", "metadata_key=run&metadata_value=nothing"),
    ],
}


def paths(image_id: int) -> list[str]:
    from studio.urls import pages

    plain = [str(page.pattern) for page in pages if not page.pattern.regex.groupindex]
    filtered = [f"{path}?{query}" for path, queries in QUERIES.items() for query in queries]
    return [*plain, "guide/steps/0/", "guide/classes/0/", f"images/{image_id}/", *filtered]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--project", default="large")
    parser.add_argument("--only", default="", help="time only the addresses that contain this")
    options = parser.parse_args()
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "crowdcut.settings")
    django.setup()
    from django.test import Client

    from annotate.projects import find_project
    from people.models import User

    project = find_project(options.project)
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.get_or_create(username="benchmark", is_staff=True)[0])
    base = f"/studio/projects/{project.slug}/"
    failed = []
    print("CPU ms  wall ms  page")
    for address in ["/studio/", *(base + path for path in paths(project.images.earliest("pk").pk))]:
        if options.only not in address:
            continue
        times = []
        for _ in range(REPEATS):
            cpu, wall = time.process_time(), time.perf_counter()
            status = client.get(address).status_code
            times.append((time.process_time() - cpu, time.perf_counter() - wall))
        if status != 405:  # It only takes forms.
            cpu, wall = map(statistics.median, zip(*times, strict=True))
            print(f"{1000 * cpu:6.0f} {1000 * wall:8.0f}  {address}{'' if status == 200 else f' ({status})'}")
            failed += [address] if cpu >= LIMIT_S or status >= 400 else []
    if failed:
        sys.exit(f"Too slow, or broken: {', '.join(failed)}")


if __name__ == "__main__":
    main()
