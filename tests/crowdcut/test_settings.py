import runpy
import sqlite3
import stat
from contextlib import closing

import pytest
from django.core.exceptions import ImproperlyConfigured

from tests.site import ROOT

BUCKET = {
    "CROWDCUT_S3_URL": "http://127.0.0.1:1/bucket",
    "CROWDCUT_S3_ACCESS_KEY": "access",
    "CROWDCUT_S3_SECRET_KEY": "secret",
}


@pytest.fixture
def load(monkeypatch, tmp_path):
    """Read the settings afresh. Nothing connects anywhere."""

    def load(folder="data", **variables):
        for name, value in {"CROWDCUT_DATA": str(tmp_path / folder), "DATABASE_URL": "", **variables}.items():
            monkeypatch.setenv(name, value)
        return runpy.run_path(str(ROOT / "crowdcut/settings.py"))

    return load


def test_each_site_has_a_key_of_its_own_which_it_keeps_and_keeps_private(load, tmp_path):
    key = load()["SECRET_KEY"]
    (tmp_path / "data/secret-key").chmod(0o644)

    assert load("other")["SECRET_KEY"] != key == load()["SECRET_KEY"]
    assert stat.S_IMODE((tmp_path / "data/secret-key").stat().st_mode) == 0o600


def test_a_site_is_private_even_in_a_folder_that_holds_other_things(load, tmp_path):
    (tmp_path / "data/lost+found").mkdir(parents=True)
    (tmp_path / "data").chmod(0o755)
    settings = load()

    with closing(sqlite3.connect(settings["DATABASES"]["default"]["NAME"])) as database:
        database.executescript("PRAGMA journal_mode=WAL; CREATE TABLE sessions (key)")
        open_to_others = {path.name for path in (tmp_path / "data").iterdir() if path.stat().st_mode & 0o077}

    assert open_to_others <= {"lost+found"}
    assert settings["STORAGES"]["default"]["OPTIONS"]["location"].stat().st_mode & 0o077 == 0
    assert stat.S_IMODE((tmp_path / "data").stat().st_mode) == 0o755


@pytest.mark.parametrize(
    ("variables", "advice"),
    [
        (BUCKET | {"DATABASE_URL": "postgres://127.0.0.1:1/site"}, "CROWDCUT_SECRET_KEY to the same value"),
        (BUCKET | {"CROWDCUT_S3_SECRET_KEY": ""}, "needs CROWDCUT_S3_ACCESS_KEY and CROWDCUT_S3_SECRET_KEY"),
        (BUCKET | {"CROWDCUT_S3_URL": "s3://bucket"}, "CROWDCUT_S3_URL must look like"),
        (BUCKET | {"CROWDCUT_S3_URL": "http://127.0.0.1:1"}, "CROWDCUT_S3_URL must look like"),
        ({"CROWDCUT_LOG_FORMAT": "xml"}, "CROWDCUT_LOG_FORMAT must be text or json"),
        ({"CROWDCUT_PROXIES": "yes"}, "CROWDCUT_PROXIES must be a whole number"),
    ],
)
def test_a_set_up_that_cannot_work_is_refused(load, tmp_path, variables, advice):
    with pytest.raises(ImproperlyConfigured, match=advice):
        load(**variables)
    if "DATABASE_URL" in variables:
        assert not (tmp_path / "data/secret-key").exists()


def test_behind_a_tls_proxy_only_probes_are_answered_over_http(load, settings, client, db):
    loaded = load(CROWDCUT_URL="https://label.example.org")
    for name in loaded:
        if name.startswith(("SECURE_", "ALLOWED_HOSTS")):
            setattr(settings, name, loaded[name])
    proxied = client.get("/", headers={"Host": "label.example.org", "X-Forwarded-Proto": "https"})

    assert (proxied.status_code, proxied["Strict-Transport-Security"]) == (200, "max-age=31536000")
    assert client.get("/", headers={"Host": "localhost"})["Location"] == "https://label.example.org/"
    assert client.get("/healthz", headers={"Host": "localhost"}).status_code == 200
