import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F

from jobs.models import Job, Routine
from jobs.periodic import call_due, queue_once
from jobs.running import run
from jobs.services import claim_job

pytestmark = pytest.mark.django_db
calls = []


def sweep(claim):
    return {}


def find_work():
    calls.append(queue_once(sweep, {}, title="Sweep", scope="test"))


def stumble():
    raise ValueError


@pytest.fixture(autouse=True)
def _routines(settings):
    calls.clear()
    settings.CROWDCUT_PERIODIC = {f"{__name__}.stumble": 60, f"{__name__}.find_work": 60}


def a_minute_later():
    Routine.objects.update(called_at=F("called_at") - timedelta(seconds=61))
    call_due()


def test_a_function_is_called_once_in_its_period_even_if_another_fails():
    call_due()
    call_due()
    assert len(calls) == 1

    a_minute_later()
    assert len(calls) == 2


def test_a_job_is_not_queued_while_it_is_active_and_only_its_last_run_is_kept():
    call_due()
    job = claim_job(calls[0].pk)
    a_minute_later()
    assert list(Job.objects.values_list("state", flat=True)) == ["running"]

    run(job)
    a_minute_later()
    assert list(Job.objects.values_list("state", flat=True)) == ["queued"]


@pytest.mark.django_db(transaction=True)
def test_of_several_workers_one_looks_for_work():
    together = threading.Barrier(4)

    def scan():
        together.wait()
        call_due()
        connection.close()

    workers = [threading.Thread(target=scan) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()

    assert (len(calls), Job.objects.count()) == (1, 1)
