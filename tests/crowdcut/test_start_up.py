import json
import sqlite3
import subprocess
import sys

import pytest

from tests.site import ROOT, Site

# Each takes a tenth of a second or more to import.
HEAVY = {"boto3", "celery", "keras", "matplotlib", "polars", "pywt", "rest_framework", "scipy", "sklearn", "tensorflow"}
LOAD_EACH_COMMAND = """
import json, os, sys
import crowdcut, django
from django.conf import settings
from django.core.management import get_commands, load_command_class
django.setup()
for name, app in get_commands().items():
    if app in settings.CROWDCUT_APPS:
        if not os.fork():
            load_command_class(app, name).create_parser("crowdcut", name)
            print(json.dumps([name, list(sys.modules)]), flush=True)
            os._exit(0)
        os.wait()
"""


def test_no_command_loads_a_heavy_library_before_it_needs_it(tmp_path):
    output = subprocess.check_output(
        [sys.executable, "-c", LOAD_EACH_COMMAND], cwd=ROOT, env=Site(tmp_path).environment, text=True
    )

    heavy = {name: HEAVY.intersection(modules) for name, modules in map(json.loads, output.splitlines())}
    assert {"export", "train", "serve"} <= heavy.keys()
    assert {name: found for name, found in heavy.items() if found} == {"worker": {"celery"}}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("start-up"))
    site.migrate()
    return site


def test_everyday_commands_end_without_a_heavy_library(site):
    (site.folder / "votes.csv").write_text("image,volunteer,label\na,v1,cat\nb,v1,dog\n")
    site.environment["PYTHONPROFILEIMPORTTIME"] = "1"

    # The lighter libraries that each can do without.
    for command, needless in {
        "migrate": {"PIL", "dateutil", "numpy"},
        "import_votes pets votes.csv --create-missing": {"PIL", "dateutil"},
        "make_labels pets crowd --method majority": {"dateutil"},
        "export pets votes -o out.csv": {"PIL", "dateutil", "numpy"},
    }.items():
        status, _, timings = site.attempt(*command.split())

        imported = {line.rpartition("|")[2].strip() for line in timings.splitlines()}
        assert (command, status, "django" in imported, (HEAVY | needless) & imported) == (command, 0, True, set())


def test_a_new_database_is_the_one_that_the_migrations_make_step_by_step(site, tmp_path):
    def schema(site):
        database = sqlite3.connect(site.folder / "data/crowdcut.sqlite3")
        found = set(database.execute("SELECT app, name FROM django_migrations"))
        for name, statement in database.execute("SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL"):
            start, _, parts = statement.removesuffix(")").partition("(")
            found.add((name, start, frozenset(parts.split(", "))))  # Columns may come in another order.
        database.close()
        return found

    stepwise = Site(tmp_path)
    assert stepwise.attempt("migrate", "contenttypes")[0] == 0
    stepwise.migrate()

    assert schema(site) == schema(stepwise)
