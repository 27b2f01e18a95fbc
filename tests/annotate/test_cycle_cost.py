"""What an answer and its next task cost the database, counted in rows and round trips."""

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from annotate.answers import undo
from annotate.handout import TASKS_TRIED_FIRST, next_tasks, release
from annotate.importers.image_rows import insert_images
from annotate.ledger import open_ledger
from annotate.merging import merge_guest
from annotate.models import Burst, Vote
from community.covers import MOST_LOOKED_AT, cover_of
from people.models import Volunteer
from tests.annotate.test_queue import new_volunteer, reply
from tests.voting import Voter

on_postgresql = pytest.mark.skipif(connection.vendor != "postgresql", reason="reads PostgreSQL's counters")


def add_rows(project, count):
    with open_ledger(project) as ledger:
        insert_images(ledger, [(f"more-{number}", "file", "", 1, 1, "{}") for number in range(count)])


def steps_of_a_cycle(project, volunteer):
    """Count SQLite's virtual-machine steps, which grow with every row that a query visits."""
    task = next_tasks(project, volunteer).tasks[0]
    steps = []
    connection.connection.set_progress_handler(lambda: steps.append(1), 10)
    reply(project, volunteer, task)
    connection.connection.set_progress_handler(None, 0)
    return len(steps)


@pytest.mark.skipif(connection.vendor != "sqlite", reason="counts SQLite's steps")
@pytest.mark.parametrize("rule", ["fixed", "adaptive"])
def test_a_cycle_costs_no_more_in_a_large_project_or_after_a_long_history(make_project, rule):
    project, veteran = make_project(200, votes=10, grid=(6, 6), retirement=rule), new_volunteer()
    small = steps_of_a_cycle(project, veteran)
    add_rows(project, 10_000)
    for _ in range(100):
        reply(project, veteran, next_tasks(project, veteran).tasks[0])

    assert steps_of_a_cycle(project, veteran) < 1.2 * small
    assert steps_of_a_cycle(project, new_volunteer()) < 1.2 * small


def rows_read_by(work, tables="annotate_%"):
    """The rows that scans of the tables have returned, and the entries that scans of their indexes have."""

    def so_far():
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class LEFT JOIN pg_index "
                "ON indexrelid = oid WHERE coalesce(indrelid, oid)::regclass::text LIKE %s",
                [tables],
            )
            return cursor.fetchone()[0]

    with transaction.atomic():
        connection.cursor().execute("RESET ALL")  # A request's planner settings would last until the test's end.
        before = so_far()
        work()
        return so_far() - before


def analyse():
    connection.cursor().execute("ANALYZE annotate_image, annotate_vote, annotate_task, annotate_burst")


@on_postgresql
@pytest.mark.parametrize("rule", ["fixed", "adaptive"])
@pytest.mark.parametrize("statistics", ["current", "of another project", "of an empty site"])
def test_a_cycle_reads_only_its_own_images_whatever_the_planner_expects(make_project, statistics, rule):
    if statistics == "of another project":
        add_rows(make_project(0, slug="earlier"), 3000)
    analyse()
    project, volunteer = make_project(0, votes=10, grid=(6, 6), retirement=rule), new_volunteer()
    add_rows(project, 3000)
    if statistics == "current":
        analyse()
    task = next_tasks(project, volunteer).tasks[0]

    assert rows_read_by(lambda: reply(project, volunteer, task)) < 1000


@on_postgresql
@pytest.mark.parametrize(("crowd_size", "rule"), [(0, "fixed"), (1000, "fixed"), (2000, "fixed"), (0, "adaptive")])
def test_a_long_history_is_not_read_where_the_planner_expects_a_short_one(make_project, crowd_size, rule):
    project, veteran = make_project(0, votes=10, grid=(10, 10), retirement=rule), new_volunteer()
    add_rows(project, 2000)
    crowd = Volunteer.objects.bulk_create(Volunteer(kind=Volunteer.Kind.GUEST) for _ in range(crowd_size))
    with open_ledger(project) as ledger:
        pairs = zip(project.images.values_list("pk", flat=True), crowd * 2, strict=False)
        ledger.votes.add([(image, each.pk, 0, Vote.Status.UNCOUNTED.value, timezone.now()) for image, each in pairs])
    analyse()
    for _ in range(10):
        handout = reply(project, veteran, next_tasks(project, veteran).tasks[0])
    task, account = handout.tasks[0], new_volunteer()

    assert rows_read_by(lambda: reply(project, veteran, task), "annotate_vote") < 500
    assert rows_read_by(lambda: undo(project, veteran, task_id=task.pk), "annotate_vote") < 1000
    with open_ledger(project) as ledger:
        release(ledger, tasks := next_tasks(project, veteran, ahead=True).tasks)
    assert rows_read_by(lambda: reply(project, veteran, tasks[0]), "annotate_vote") < 1000
    merge_guest(veteran, account)
    assert rows_read_by(lambda: next_tasks(project, account), "annotate_vote") < 1000


@on_postgresql
@pytest.mark.django_db(transaction=True)
def test_answered_tasks_are_not_read_again(make_project):
    project, veteran = make_project(0), new_volunteer()
    add_rows(project, 100)
    handout = next_tasks(project, veteran)
    for _ in range(60):
        handout = reply(project, veteran, handout.tasks[0])

    assert rows_read_by(lambda: reply(project, veteran, handout.tasks[0]), "annotate_task") < 30


@on_postgresql
def test_a_newcomer_reads_only_the_bursts_of_their_network(make_project):
    project, now = make_project(1), timezone.now()
    Burst.objects.bulk_create(Burst(project=project, network=n, first_at=now, last_at=now) for n in range(500))
    analyse()

    assert rows_read_by(lambda: next_tasks(project, new_volunteer(), network="10.0.0.1"), "annotate_burst") < 10


@on_postgresql
def test_pages_do_not_search_a_finished_project(make_project, client):
    running, finished = make_project(0, guests=True), make_project(0, slug="finished")
    add_rows(running, 5000)
    add_rows(finished, 5000)
    finished.images.update(available=False, retired=True)
    analyse()

    assert rows_read_by(lambda: client.get(f"/projects/{running.slug}/label/"), "annotate_image") == 0
    # Within one transaction, the index of available images still holds its 5,000 dead entries.
    assert rows_read_by(lambda: cover_of(finished), "annotate_image") < 5000 + 2.5 * MOST_LOOKED_AT


@on_postgresql
def test_one_who_waits_for_others_leases_reads_only_a_few_of_them(make_project):
    project = make_project(0, votes=1)
    add_rows(project, 60)
    for _ in range(30):
        next_tasks(project, new_volunteer(), ahead=True)

    assert rows_read_by(lambda: next_tasks(project, new_volunteer()), "annotate_task") < 30


def test_one_who_has_voted_on_the_oldest_leases_still_waits_for_the_others(make_project):
    project, veteran = make_project(TASKS_TRIED_FIRST + 1, votes=2), new_volunteer()
    handout = next_tasks(project, veteran)
    for _ in range(TASKS_TRIED_FIRST):
        handout = reply(project, veteran, handout.tasks[0])
    with open_ledger(project) as ledger:
        release(ledger, handout.tasks)
    project.images.update(turn=None)
    for _ in range(TASKS_TRIED_FIRST + 2):
        next_tasks(project, new_volunteer())

    handout = next_tasks(project, veteran)

    assert (handout.tasks, handout.retry_after_s) == ([], 10)


@pytest.mark.parametrize(
    ("grid", "rule", "statements", "round_trips"),
    [(None, "fixed", 19, 8), ((6, 6), "fixed", 19, 8), ((6, 6), "adaptive", 26, 13)],
)
def test_a_cycle_takes_a_fixed_number_of_queries(make_project, grid, rule, statements, round_trips):
    """Most are made under the project's lock."""
    voter = Voter(make_project(110 if grid else 3, votes=10, grid=grid, retirement=rule), "v1")
    task = voter.next(ahead=True)

    with CaptureQueriesContext(connection) as queries:
        assert voter.answer(task, ahead=True)["ahead"]

    made = [query for query in queries if "SAVEPOINT" not in query["sql"]]
    assert len(made) <= (round_trips if connection.vendor == "postgresql" else statements)
