import pytest
from django.core.files.storage import default_storage
from django.core.management import CommandError
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from aggregate.archiving import archive_image, restore_image
from annotate.gold import set_gold
from annotate.holds import set_hold
from annotate.ledger import open_ledger
from annotate.models import Image
from credo.detections import filtering
from credo.detections.rules import status_of
from jobs.services import cancel_job
from tests.credo.exports import START_MS, frame, import_rows, row
from tests.support import assert_consistent, crowdcut
from tests.voting import Voter, image_ids


def reasons_in(project):
    """{id: its reasons} for the rejected."""
    return {each.credo_id: {reason.key for reason in each.rejected_for} for each in project.detections.rejected()}


def states_in(project):
    return {int(image.name.removesuffix(".png")): image.state for image in project.images.all()}


def burst(ids, *, step_ms=1000, **fields):
    return [row(credo_id, timestamp=START_MS + step * step_ms, **fields) for step, credo_id in enumerate(ids)]


def at_one_pixel(ids, **fields):
    return [row(credo_id, **{"x": 5, "y": 5, **fields}) for credo_id in ids]


def test_eleven_in_a_minute_are_all_rejected_and_ten_are_not(credo_project):
    eleven = burst(range(1, 12), step_ms=5999)
    over_a_whole_minute = burst(range(21, 32), step_ms=6000, device_id=2)
    ten = burst(range(41, 51), step_ms=0, device_id=3)

    result = import_rows(credo_project, [*eleven, *over_a_whole_minute, *ten])

    assert result["rejected"] == {"hot_pixel": 0, "too_often": 11, "too_bright": 0}
    assert reasons_in(credo_project) == {credo_id: {"too_often"} for credo_id in range(1, 12)}


def test_a_hot_pixel_takes_three_rows_of_one_device_and_resolution(credo_project):
    rows = [
        *at_one_pixel([1, 2, 3]),
        *at_one_pixel([4, 5], device_id=2),
        *at_one_pixel([6], device_id=2, width=640),
        *at_one_pixel([7, 8, 9], x=None, y=None),
        *at_one_pixel([10, 11, 12], device_id=None),
        *at_one_pixel([13, 14, 15], width=None, height=None, timestamp=None),
    ]

    import_rows(credo_project, rows)

    assert reasons_in(credo_project) == {credo_id: {"hot_pixel"} for credo_id in (1, 2, 3, 13, 14, 15)}


def test_the_papers_rule_counts_only_consecutive_frames(credo_project):
    apart = at_one_pixel([1, 2, 3])
    together = [*at_one_pixel([4, 5], device_id=2, timestamp=1000), *at_one_pixel([6], device_id=2, timestamp=3000)]
    import_rows(credo_project, [*apart, *together])

    crowdcut("set_filter", "hits", "--hot-pixel-frames", "consecutive")
    assert set(reasons_in(credo_project)) == {4, 5, 6}

    import_rows(credo_project, [row(7, device_id=2, timestamp=2000)])
    assert reasons_in(credo_project) == {}
    assert set(states_in(credo_project).values()) == {"open"}


def test_a_picture_is_too_bright_above_seventy_pixels_above_the_level(credo_project):
    rows = [row(count, frame_content=frame(count, bright=count)) for count in (0, 70, 71)]

    import_rows(credo_project, rows)
    assert reasons_in(credo_project) == {71: {"too_bright"}}

    assert crowdcut("set_filter", "hits", "--bright-level", 200)["rejected_in_all"] == 0
    assert crowdcut("set_filter", "hits", "--bright-level", 199, "--max-bright-pixels", 69)["rejected_in_all"] == 2
    assert crowdcut("set_filter", "hits", "--max-bright-pixels", "off")["rejected_in_all"] == 0
    assert crowdcut("set_filter", "hits", "--reset")["rejected_in_all"] == 1
    assert states_in(credo_project) == {0: "open", 70: "open", 71: "rejected"}
    assert_consistent(credo_project)


def test_a_detection_keeps_every_reason(credo_project):
    result = import_rows(credo_project, burst(range(11), x=1, y=1, frame_content=frame(bright=100)))

    assert result["rejected"] == {"hot_pixel": 11, "too_often": 11, "too_bright": 11}
    assert (result["project"]["rejected_in_all"], result["project"]["passed"]) == (11, 0)


def test_what_each_import_rejected_adds_up_to_the_projects_totals(credo_project):
    rows = [*burst(range(1, 13)), row(20, frame_content=frame(bright=100))]

    results = [import_rows(credo_project, part) for part in (rows[:10] + rows[12:], rows[10:11], rows[11:12], rows)]

    assert [result["rejected"]["too_often"] for result in results] == [0, 11, 1, 0]
    assert [result["rejected"]["too_bright"] for result in results] == [1, 0, 0, 0]
    assert results[-1]["project"]["rejected"] == {"hot_pixel": 0, "too_often": 12, "too_bright": 1}


def test_a_lost_file_does_not_stop_a_change_of_the_bright_level(credo_project):
    sizes = {1: 60, 2: 200, 3: 200}
    import_rows(credo_project, [row(n, frame_content=frame(n, bright=71 * n, size=size)) for n, size in sizes.items()])
    for image in credo_project.images.exclude(name="3.png"):
        default_storage.delete(image.file)

    assert crowdcut("set_filter", "hits", "--bright-level", 100)["rejected_in_all"] == 3

    counted = dict(credo_project.detections.values_list("credo_id", "bright_pixels"))
    assert (counted[1], counted[3]) == (71, 213)


def by_the_definition(rows, *, at_pixel, frames, in_window, window_ms):
    rejected = {}
    for each in rows:
        own = [other for other in rows if other["device_id"] == each["device_id"]]
        times, now = [other["timestamp"] for other in own], each["timestamp"]
        same_pixel = [other["timestamp"] for other in own if each["x"] is not None and other["x"] == each["x"]]
        pairs = [
            (now, max((time for time in times if time < now), default=now)),
            (now, min((time for time in times if time > now), default=now)),
        ]
        spans = [times] if frames == "any" else pairs
        if any(sum(time in span for time in same_pixel) > at_pixel for span in spans):
            rejected.setdefault(each["id"], set()).add("hot_pixel")
        windows = [range(start, start + window_ms) for start in times]
        if any(now in window and sum(time in window for time in times) > in_window for window in windows):
            rejected.setdefault(each["id"], set()).add("too_often")
    return rejected


HITS = st.tuples(
    st.sampled_from([1, 1, 1, 2]),
    st.integers(0, 24),
    st.sampled_from([None, 0, 0, 1, 2, 3]),
    st.integers(0, 3),
)


@settings(max_examples=40, suppress_health_check=list(HealthCheck))
@given(
    hits=st.lists(HITS, min_size=8, max_size=30),
    at_pixel=st.integers(1, 3),
    frames=st.sampled_from(["any", "consecutive"]),
    in_window=st.integers(1, 4),
    set_before_file=st.integers(0, 3),
    stretch=st.sampled_from([1, 3, 25]),
)
def test_the_result_is_the_same_however_rows_are_split_and_ordered(
    credo_project, monkeypatch, hits, at_pixel, frames, in_window, set_before_file, stretch
):
    monkeypatch.setattr(filtering, "SHORTEST_STRETCH", stretch)
    rows = [
        row(number, device_id=device, timestamp=250 * tick, x=x, y=0, frame_content=None, file=file)
        for number, (device, tick, x, file) in enumerate(hits)
    ]
    rules = ["--max-at-pixel", at_pixel, "--hot-pixel-frames", frames, "--max-in-window", in_window, "--window-s", 1]
    with transaction.atomic():
        for file in range(4):
            if file == set_before_file:
                crowdcut("set_filter", "hits", *rules)
            result = import_rows(credo_project, [each for each in rows if each["file"] == file])["project"]
        found = reasons_in(credo_project)
        transaction.set_rollback(True)

    expected = by_the_definition(rows, at_pixel=at_pixel, frames=frames, in_window=in_window, window_ms=1000)
    assert found == expected
    assert (result["passed"], result["rejected_in_all"]) == (len(rows) - len(expected), len(expected))


def test_one_more_row_reads_only_its_neighbours(credo_project, monkeypatch):
    import_rows(credo_project, at_one_pixel(range(0, 1200, 2), frame_content=None))
    read, real = [], filtering._read
    monkeypatch.setattr(filtering, "_read", lambda *query: read.extend(found := real(*query)) or found)

    with CaptureQueriesContext(connection) as queries:
        result = import_rows(credo_project, at_one_pixel([601]))

    assert result["project"]["rejected"]["hot_pixel"] == 601
    assert 0 < len(read) < 100
    assert len(queries) < 150


def test_volunteers_get_only_what_passes_in_random_order(credo_project):
    import_rows(credo_project, [*at_one_pixel([1, 2, 3]), row(4), row(5)])
    assert not credo_project.images.exclude(turn=None).exists()

    seen = [image_id for task in Voter(credo_project, "ada").answer_all("spot") for image_id in image_ids(task)]

    assert set(seen) == set(credo_project.detections.filter(credo_id__gt=3).values_list("image", flat=True))
    assert_consistent(credo_project)


def test_a_later_file_takes_an_image_out_of_a_volunteers_hands(credo_project):
    import_rows(credo_project, at_one_pixel([1, 2]))
    voter = Voter(credo_project, "ada")
    assert voter.next()

    import_rows(credo_project, at_one_pixel([3]))

    assert voter.next() is None
    assert set(states_in(credo_project).values()) == {"rejected"}
    assert_consistent(credo_project)


def test_what_passes_after_a_change_reaches_volunteers_who_had_finished(credo_project):
    import_rows(credo_project, [*at_one_pixel([1, 2, 3]), *map(row, range(10, 20))])
    voter = Voter(credo_project, "ada")
    assert len(voter.answer_all("spot")) == 10

    crowdcut("set_filter", "hits", "--max-at-pixel", 3)

    assert len(voter.answer_all("spot")) == 3
    assert_consistent(credo_project)


def test_gold_and_archived_images_keep_their_state_and_are_rejected_after_it(credo_project):
    import_rows(credo_project, [*at_one_pixel([1, 2]), row(9)])
    gold, archived = (credo_project.images.get(name=name) for name in ("1.png", "2.png"))
    set_gold(credo_project, {gold.pk: [0]})
    archive_image(archived)

    import_rows(credo_project, at_one_pixel([3]))
    assert states_in(credo_project) == {1: "gold", 2: "archived", 3: "rejected", 9: "open"}

    set_gold(credo_project, {})
    restore_image(archived)
    assert states_in(credo_project) == {1: "rejected", 2: "rejected", 3: "rejected", 9: "open"}
    assert_consistent(credo_project)


def test_a_rejection_outranks_the_trigger_and_leaves_its_hold(credo_project):
    import_rows(credo_project, at_one_pixel([1, 2]))
    with open_ledger(credo_project) as ledger:
        set_hold(ledger, [credo_project.images.get(name="1.png").pk], Image.Hold.TRIGGER, held=True)

    import_rows(credo_project, at_one_pixel([3]))
    assert states_in(credo_project)[1] == "rejected"

    crowdcut("set_filter", "hits", "--max-at-pixel", "off")
    assert states_in(credo_project) == {1: "trigger", 2: "open", 3: "open"}
    assert_consistent(credo_project)


def test_the_command_finishes_a_change_whose_job_was_cancelled(credo_project):
    import_rows(credo_project, at_one_pixel([1, 2]))
    cancel_job(filtering.change_rules(credo_project, {"max_at_pixel": 1}, background=True))
    assert status_of(credo_project)["to_filter"] == 2

    result = crowdcut("set_filter", "hits")

    assert (result["to_filter"], result["rejected_in_all"]) == (0, 2)


@pytest.mark.parametrize(
    ("option", "value"),
    [("--max-in-window", 0), ("--bright-level", 255), ("--window-s", "off"), ("--max-at-pixel", "x")],
)
def test_a_senseless_setting_is_refused(credo_project, option, value):
    before = status_of(credo_project)

    with pytest.raises(CommandError, match=option.removeprefix("--").replace("-", ".")):
        crowdcut("set_filter", "hits", option, value)

    assert status_of(credo_project) == before
