"""Time every page and endpoint in the URL table that answers a GET, and the commands and jobs that need no network.

Run it as `CROWDCUT_DATA=FOLDER python -m benchmarks.staff_pages --project SLUG`, on a site of
`benchmarks.large_project` or `benchmarks.crowded_project`. It fails if a page is broken or takes half a second of CPU.
It writes to the site: the admin `benchmark`, and with `--long` label sets and recounts, and it ends any gold.
CPU time includes a PostgreSQL server on this machine.
"""

import argparse
import cProfile
import gc
import io
import os
import pstats
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import django
import psutil

LIMIT_S = 0.5
IMAGE_FILTERS = [
    *("name=png", "name=nothing", "flag=any", "metadata_key=nothing", "metadata_key=run&metadata_value=nothing"),
    *(f"state={state}" for state in ("open", "retired", "gold", "archived", "no-pixels")),
    *(f"category={{first}}&{bounds}" for bounds in ("min_percent=20", "min_percent=100", "max_percent=0")),
    *("category={first}&min_percent=41&max_percent=42", "category={first}&min_percent=0&state=gold"),
    *("label_set={name}", "label_set={name}&label={first}", "label_set={name}&category={first}&min_percent=90"),
]
# Further queries for the addresses of these names.
QUERIES = {
    "studio-images": [*IMAGE_FILTERS, "after={image_id}", "before={image_id}"],
    "api-images": IMAGE_FILTERS,
    "studio-cutoffs": ["min_votes=1", "x=50&y=10&same_shares", "rule=agree"],
    "studio-votes-needed": ["votes=5", "votes=15"],
    "studio-volunteers": ["order=name", "order=-kappa&page=50", "search=nothing", "show=signs", "show=excluded"],
    "api-volunteers": ["search=nothing", "signs=true", "excluded=true"],
    "api-votes": ["image={image_id}", "volunteer={pseudonym}", "label={first}", "status=late"],
    "api-labels-file": ["x=20&y=0&positive={first}"],
    "api-labels": ["label={first}"],
    "api-expert-shares": ["labels={name}&positive={first}"],
    "leaderboards": ["period=overall", "project={slug}", "project={slug}&period=overall"],
    "people": ["search=nothing", "page=100"],
}
# These are opened as the busiest account, and all others as an admin.
VOLUNTEERS_PAGES = {"home", "project", "label", "leaderboards", "me", "my-data", "my-team", "account"}


class Timing(NamedTuple):
    cpu_s: float
    wall_s: float
    queries: int
    what: str
    first_cpu_s: float = 0  # A page's first request also fills the caches of templates, imports and large counts.


def cpu_clock() -> Callable[[], float]:
    from django.db import connection

    host = connection.settings_dict["HOST"]
    if connection.vendor == "sqlite" or not (host in ("", "localhost", "127.0.0.1") or host.startswith("/")):
        return time.process_time
    connection.ensure_connection()
    backend = psutil.Process(connection.connection.info.backend_pid)
    server = backend.parent()
    # Parallel workers are the server's children, and count once they have ended.
    return lambda: time.process_time() + sum(backend.cpu_times()[:2]) + sum(server.cpu_times()[2:4])


def measure(what: str, work: Callable[[], object], *, explain: bool) -> Timing:
    from django.db import connection

    queries, clock = [], cpu_clock()

    def note(execute: Any, sql: str, *arguments: Any) -> Any:
        started = clock() if explain else 0
        result = execute(sql, *arguments)
        queries.append((clock() - started if explain else 0, sql))
        return result

    profile, cpu, wall = cProfile.Profile(time.process_time), clock(), time.perf_counter()
    with connection.execute_wrapper(note):
        profile.runcall(work) if explain else work()
    timing = Timing(clock() - cpu, time.perf_counter() - wall, len(queries), what)
    if explain:
        print(what, *(f"{1000 * seconds:6.0f} ms  {sql[:600]}" for seconds, sql in sorted(queries)[:-4:-1]), sep="\n")
        pstats.Stats(profile).sort_stats("tottime").print_stats(8)
    return timing


def url_forms(patterns: list[Any], prefix: str = "") -> Iterator[tuple[str, str, list[str]]]:
    """Yield each address as its name, a format, and the format's parameters."""
    from django.utils.regex_helper import normalize

    for each in patterns:
        regex = prefix + each.pattern.regex.pattern.removeprefix("^")
        if hasattr(each, "url_patterns"):
            yield from url_forms(each.url_patterns, regex)
        elif each.name:
            yield each.name, *normalize(regex)[0]


def examples(project: Any) -> dict[str, list[Any]]:
    """Values for the addresses' parameters: the busiest, largest or latest of each kind."""
    from django.apps import apps
    from django.db.models import Max

    from community.pictures import picture_of
    from jobs.models import Job
    from people.models import Team

    image = project.images.order_by("pk")[project.queue.images // 2]
    label_sets = sorted(project.label_sets.all(), key=lambda each: (each.source != "crowd", each.size))
    jobs = Job.objects.filter(scope=project.scope).values_list("handler").annotate(last=Max("pk"))
    owned = {
        "run_id": "mlrun.Run",
        "sweep_id": "mlrun.Run",
        "burst_id": "annotate.Burst",
        "sample_id": "aggregate.ExpertSample",
    }
    return {
        "slug": [project.slug],
        "first": project.classes[:1],
        "image_id": [image.pk],
        "signed_key": [picture_of(project, image.pk).url.rpartition("/")[2]],
        "name": [each.name for each in label_sets[-1:]],
        "pseudonym": list(project.skills.order_by("-votes").values_list("volunteer__pseudonym", flat=True)[:1]),
        "job_id": [last for _, last in jobs.order_by("-last")],
        "team_id": list(Team.objects.values_list("pk", flat=True)[:1]),
        "position": [0],
        "change": ["exclude"],
        "extension": ["csv"],
        **{
            key: list(
                apps.get_model(model).objects.filter(project=project).order_by("-pk").values_list("pk", flat=True)[:3]
            )
            for key, model in owned.items()
        },
    }


def fetch(client: Any, address: str, *, whole: bool) -> int:
    """Of a download, read the first pieces, unless `whole`."""
    response = client.get(address)
    if response.streaming:
        for number, _ in enumerate(response.streaming_content):
            if number and not whole:
                break
        # Left to the garbage collector, it would set a context variable at any moment, which can crash Python 3.11.
        response._iterator.close()
    return response.status_code


def is_wanted(what: str, options: argparse.Namespace) -> bool:
    return any(part in what for part in options.only or [""])


def time_pages(project: Any, options: argparse.Namespace) -> tuple[list[Timing], list[str], list[str]]:
    """Also returns the addresses that are broken, and the names of those that this site has nothing to show at."""
    from django.test import Client
    from django.urls import get_resolver

    from people.models import User

    admin, volunteer = (Client(SERVER_NAME="localhost", raise_request_exception=False) for _ in range(2))
    staff = User.objects.update_or_create(username="benchmark", defaults={"is_staff": True})[0]
    busiest = project.participations.filter(volunteer__user__isnull=False).order_by("-votes").first()
    admin.force_login(staff)
    volunteer.force_login(busiest.volunteer.user if busiest else staff)
    values, timings, broken, missed = examples(project), [], [], []
    clock = cpu_clock()
    gc.freeze()  # Or a page here and there would pay for a sweep of all that was imported.
    firsts = {key: found[0] if found else "" for key, found in values.items()}
    for name, form, keys in url_forms(get_resolver().url_patterns):
        get = partial(fetch, volunteer if name in VOLUNTEERS_PAGES else admin, whole=options.long)
        paths = [
            "/" + form % dict(zip(keys, chosen, strict=True))
            for chosen in product(*(values.get(key, []) for key in keys))
        ]
        addresses = [
            [path + query.format(**firsts) for path in paths if is_wanted(path + query, options)]
            for query in ["", *(f"?{query}" for query in QUERIES.get(name, []))]
        ]
        statuses = []
        for candidates in addresses:
            for address in candidates:
                started = clock()
                statuses.append(status := get(address, whole=False))
                first_s = clock() - started
                broken += [address] if status >= 500 else []
                if status < 400:
                    timing = measure(address, partial(get, address), explain=options.profile)
                    timings.append(timing._replace(first_cpu_s=first_s))
                if status != 404:
                    break
        missed += [name] if set(statuses) <= {404} else []
    return timings, broken, missed


def chores(project: Any, folder: str, *, long: bool) -> Iterator[tuple[str, Callable[[], object]]]:
    """Commands, writes and periodic jobs. The `long` ones go through every vote or image."""
    from django.conf import settings
    from django.core.management import call_command
    from django.utils.module_loading import import_string

    from aggregate import skills
    from aggregate.experts import draw_expert_sample
    from aggregate.label_sets import free_name
    from annotate.exclusion import set_excluded
    from annotate.votes_needed import change_votes_needed
    from community import scores
    from community.models import Scoring
    from jobs.database import write_transaction
    from jobs.running import run

    def command(line: str) -> tuple[str, Callable[[], object]]:
        words = line.format(slug=project.slug, new=free_name(project, "benchmark"), folder=folder).split()
        return " ".join(words), lambda: call_command(*words, "--json", stdout=io.StringIO(), stderr=io.StringIO())

    def rebuild_scores() -> None:
        Scoring.objects.all().delete()
        scores.refresh(write_transaction)

    first = project.classes[0]
    if long or not project.skills.exists():
        yield "job: volunteers' skill", partial(skills.refresh, project, write_transaction, lambda *_: None)
    if long or not Scoring.objects.exists():
        yield "job: leaderboards, afresh", rebuild_scores
    for path in settings.CROWDCUT_PERIODIC:
        yield f"periodic: {path}", import_string(path)
    yield command("create_token benchmark --staff")
    if busiest := project.skills.order_by("-votes").first():
        for verb, excluded in (("exclude", True), ("include", False)):
            what = f"job: {verb} a volunteer of {busiest.votes:,} votes"
            yield what, partial(set_excluded, project, busiest.volunteer, excluded)
    if not long:
        return
    yield command(f"make_labels {{slug}} {{new}} --cutoffs 20,0 --positive {first}")
    yield command("make_labels {slug} {new} --agree 60")
    for method in ("majority", "dawid-skene", "auto"):
        yield command(f"make_labels {{slug}} {{new}} --method {method}")
    source = max(project.label_sets.all(), key=lambda each: min(each.counts)).name
    yield command(f"make_labels {{slug}} {{new}} --sample {source} --per-class 100")
    yield command(f"set_gold {{slug}} {project.label_sets.latest('pk').name}")
    yield command("set_gold {slug} --none")
    for size in ({"images": 100}, {"per_percent": 10, "positive": first}):
        yield f"expert sample: {size}", partial(draw_expert_sample, project, free_name(project, "benchmark"), **size)
    for votes in (project.votes_needed + 1, project.votes_needed):
        yield f"job: need {votes} votes", lambda votes=votes: run(change_votes_needed(project, votes, background=False))
    for what in ("votes", "tallies", f"labels {source}"):
        yield command(f"export {{slug}} {what} -o {{folder}}/{what.split()[0]}.csv")
    yield command("replay_retirement {slug}")
    yield command("verify")


def show(title: str, timings: list[Timing], most: int) -> None:
    print(f"\n{title}: {len(timings)}\n CPU ms  wall ms  queries  first CPU ms")
    slowest = sorted(timings, key=lambda each: -max(each.cpu_s, each.first_cpu_s))[:most]
    for cpu_s, wall_s, queries, what, first_s in slowest:
        first = f"{1000 * first_s:.0f}" if first_s else ""
        print(f"{1000 * cpu_s:7.0f} {1000 * wall_s:8.0f} {queries:8} {first:>13}  {what[:120]}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--project", default="large")
    parser.add_argument("--long", action="store_true", help="also whole downloads, and work that reads every vote")
    parser.add_argument(
        "--only", nargs="+", help="time only the addresses, commands and jobs that contain one of these"
    )
    parser.add_argument("--slowest", type=int, default=25, help="how many to print")
    parser.add_argument("--profile", action="store_true", help="print each one's slowest queries and functions")
    options = parser.parse_args()
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "crowdcut.settings")
    django.setup()
    from annotate.projects import find_project

    project = find_project(options.project)
    with tempfile.TemporaryDirectory() as folder:
        wanted = ((what, work) for what, work in chores(project, folder, long=options.long) if is_wanted(what, options))
        show("Commands and jobs", [measure(*chore, explain=options.profile) for chore in wanted], options.slowest)
    timings, broken, missed = time_pages(project, options)
    show("Pages and endpoints", timings, options.slowest)
    if not options.only:
        print(f"\nThis site has nothing to show at: {', '.join(missed)}.")
    slow = [each.what for each in timings if each.cpu_s >= LIMIT_S and not options.long]
    if slow or broken:
        sys.exit(f"Too slow: {', '.join(slow) or 'none'}. Broken: {', '.join(broken) or 'none'}.")


if __name__ == "__main__":
    main()
