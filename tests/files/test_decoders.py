import subprocess
import sys

import psutil
import pytest

from files import decoders
from tests.site import ROOT, wait_until
from tests.support import png

FILES = [(number, decoders.Work(png(number) if number % 7 else b"words")) for number in range(40)]


@pytest.fixture(autouse=True)
def _small_parcels(monkeypatch):
    monkeypatch.setattr(decoders, "PARCEL_FILES", 2)
    monkeypatch.setattr(decoders, "PARCELS_AHEAD", 2)


def running(process):
    return [child for child in process.children() if "files.decoders" in " ".join(child.cmdline())]


def test_processes_give_the_same_summaries_in_order_even_after_being_killed():
    summaries = decoders.summarise_all(FILES, 200)
    results = [next(summaries) for _ in range(20)]
    assert running(psutil.Process())
    for child in running(psutil.Process()):
        child.kill()

    assert [*results, *summaries] == [(key, data, decoders.summarise(data, 200)) for key, (data, _) in FILES]
    assert running(psutil.Process()) == []


def test_a_storage_that_cannot_be_written_is_not_blamed_on_the_images(tmp_path):
    (tmp_path / "images").touch()

    with pytest.raises(NotADirectoryError):
        list(decoders.summarise_all([(0, decoders.Work(png(), str(tmp_path)))] * 20, 200))


def test_no_decoder_outlives_a_killed_command():
    script = (
        "import itertools; from files.decoders import Work, summarise_all\n"
        f"for _ in summarise_all(itertools.repeat((0, Work({png()!r}))), 200): pass"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT) as command:
        try:
            children = wait_until(psutil.Process(command.pid).children)
        finally:
            command.kill()

    def has_ended(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert wait_until(lambda: all(map(has_ended, children)), 20)
