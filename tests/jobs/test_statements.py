from datetime import UTC, datetime

import pytest
from django.db import IntegrityError, connection, transaction

from annotate.record import stamp
from jobs.rows import insert_rows
from jobs.statements import batching, query, send
from people.models import Volunteer

AWKWARD = "a\tb\\N\n'%s?\"é; SELECT 1 --"
MOMENT = datetime(2027, 1, 2, 3, 4, 5, 6, UTC)
RENAME = "UPDATE people_volunteer SET name = %s"


def add(*pseudonyms):
    rows = [(pseudonym, AWKWARD, "guest", "", None, stamp(MOMENT)) for pseudonym in pseudonyms]
    insert_rows(Volunteer, ("pseudonym", "name", "kind", "scope", "user_id", "created_at"), rows)


def test_each_statement_sees_those_before_it_and_gets_its_own_rows(db):
    with batching():
        add("v1", "v2")
        before = send("SELECT name FROM people_volunteer")
        nothing = send("SELECT name FROM people_volunteer WHERE name = %s", ["second"])
        send(RENAME, ["second"])
        assert query("SELECT count(*) FROM people_volunteer WHERE name LIKE 'sec%%'") == [(2,)]
        assert (before(), nothing()) == ([(AWKWARD,), (AWKWARD,)], [])
        send(RENAME, ["third"])
        assert Volunteer.objects.filter(name="third", created_at=MOMENT, user=None).count() == 2
        send(RENAME, ["last"])

    assert Volunteer.objects.filter(name="last").count() == 2


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has no round trips")
def test_a_batch_takes_one_round_trip(db, django_assert_num_queries):
    with django_assert_num_queries(1), batching():
        add("v1", "v2")
        send(RENAME, ["second"])
        assert query("SELECT DISTINCT name FROM people_volunteer") == [("second",)]


def test_a_refused_statement_undoes_its_batch_and_leaves_nothing_for_the_next(db):
    with pytest.raises(IntegrityError), transaction.atomic(), batching():
        list(map(add, ["v1", "v2", "v1", "v3"]))
    with batching():
        add("v4")

    assert list(Volunteer.objects.values_list("pseudonym", flat=True)) == ["v4"]
