"""Real servers, each started on loopback for these tests alone."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import contextmanager

import psycopg
import pytest

from tests.site import Site, free_port, wait_until
from tests.support import missing


def program(name):
    return shutil.which(name) or missing(f"{name} is not on the PATH")


@contextmanager
def running(command, *, ready, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as server:
        try:
            wait_until(lambda: subprocess.run(ready, capture_output=True, check=False).returncode == 0)
            yield
        finally:
            server.send_signal(signal.SIGINT)


@pytest.fixture(scope="session")
def postgres_url():
    initdb, port = program("initdb"), str(free_port())
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            options["user"] = "nobody"
            shutil.chown(folder, "nobody")
        create = [initdb, folder, "--username=crowdcut", "--auth=trust", "--encoding=UTF8", "--no-sync"]
        subprocess.run(create, check=True, capture_output=True, **options)
        command = [program("postgres"), "-D", folder, "-h", "127.0.0.1", "-p", port, "-k", ""]
        with running(command, ready=[program("pg_isready"), "-h", "127.0.0.1", "-p", port], **options):
            yield f"postgres://crowdcut@127.0.0.1:{port}"


@pytest.fixture
def redis_url():
    port = str(free_port())
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with running(command, ready=[program("redis-cli"), "-p", port, "ping"]):
        yield f"redis://127.0.0.1:{port}/0"


@pytest.fixture(params=["sqlite", "postgresql-and-redis"])
def either_site(request, tmp_path):
    """A migrated site, on each of the two set-ups."""
    environment = {}
    if request.param != "sqlite":
        server, name = request.getfixturevalue("postgres_url"), f"site_{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        environment = {"DATABASE_URL": f"{server}/{name}", "REDIS_URL": request.getfixturevalue("redis_url")}
    with Site(tmp_path / "site", **environment) as site:
        site.migrate()
        yield site
