import base64
import gzip
import io
import json
from unittest.mock import Mock

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.db import connection
from PIL import Image as Picture
from PIL.PngImagePlugin import PngInfo

from annotate.deleting import start_deletion
from annotate.importers.image_rows import NO_PIXELS, insert_images
from annotate.ledger import open_ledger
from credo.detections import importing, storing
from files import storage
from files.errors import InputError
from files.images import encode_png
from jobs.models import Job
from jobs.running import run
from jobs.services import cancel_job, claim_job
from tests.credo.exports import LATITUDE, START_MS, export, frame, import_rows, row
from tests.support import add_pictures, assert_consistent, crowdcut, png
from tests.voting import Voter


def import_bytes(folder, *contents):
    paths = [folder / f"export-{number}.json" for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    return crowdcut("import_credo", "hits", *paths)


def test_a_detection_keeps_who_when_and_where_on_the_sensor(credo_project):
    result = import_rows(credo_project, [row(7, device_id=3, user_id=4, team_id=5, timestamp=START_MS, x=10, y=20)])

    detection = credo_project.detections.get()
    assert result["added"] == 1
    assert (detection.credo_id, detection.device, detection.user, detection.team) == (7, 3, 4, 5)
    assert (detection.timestamp, detection.time_received) == (START_MS, START_MS + 1000)
    assert (detection.x, detection.y, detection.sensor_width, detection.sensor_height) == (10, 20, 1920, 1080)
    assert (detection.image.name, detection.image.pixel_hash) == ("7.png", detection.pixel_hash)
    assert detection.image.metadata == {"device": "3", "user": "4", "team": "5"}


def test_no_location_is_stored_not_even_from_a_pictures_tags(credo_project):
    tags, tagged = PngInfo(), io.BytesIO()
    tags.add_text("place", str(LATITUDE))
    Picture.new("P", (60, 60)).save(tagged, "PNG", pnginfo=tags)

    import_rows(credo_project, [row(1), row(2, frame_content=base64.b64encode(tagged.getvalue()).decode())])

    stored = [storage.read(image.file) for image in credo_project.images.all()]
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            stored += cursor.fetchall()
    assert credo_project.images.count() == 2
    assert str(LATITUDE) not in repr(stored)
    assert "at home" not in repr(stored)


@pytest.mark.parametrize("ending", ["done", "failed", "cancelled"])
def test_an_upload_is_deleted_however_its_job_ends(credo_project, ending):
    content = export([row(1)])[: -1 if ending == "failed" else None]
    job = importing.import_uploads(credo_project, [SimpleUploadedFile("export.json", content)])
    key = job.arguments["files"][0]["key"]
    assert default_storage.exists(key)

    if ending == "cancelled":
        cancel_job(job)
        run(claim_job(job.children.get().pk))
    elif ending == "failed":
        with pytest.raises(InputError):
            run(claim_job(job.pk))
    else:
        run(claim_job(job.pk))

    assert Job.objects.get(pk=job.pk).state == ending
    assert not default_storage.exists(key)
    assert all(child.title.startswith("Tidy up after") for child in job.children.all())  # It takes no row back.


def test_an_upload_is_deleted_with_its_project(credo_project):
    job = importing.import_uploads(credo_project, [SimpleUploadedFile("export.json", export([row(1)]))])

    run(start_deletion(credo_project, confirmation="hits", background=False))

    assert not default_storage.exists(job.arguments["files"][0]["key"])


def test_odd_rows_are_kept_and_counted(credo_project):
    add_pictures(credo_project, {"9.png": png()})
    huge = base64.b64encode(encode_png(Picture.new("L", (1025, 1025)))).decode()
    rows = [
        row(1, frame_content=frame(size=20)),
        row(2, frame_content=None),
        row(3, frame_content=""),
        row(4, frame_content=frame()[:80]),
        row(5, frame_content="żółw"),
        row(6, frame_content=huge),
        row(7, visible=False, x=None, y=None),
        {"id": 8},
        row(9),
        row(1),
        row(1, device_id=2),
    ]

    result = import_rows(credo_project, rows)

    expected = {"added": 9, "odd_size": 1, "without_picture": 3, "unreadable_picture": 3, "name_taken": 1}
    assert result.items() >= {**expected, "invisible": 1, "repeats": 2, "differing": 1}.items()
    assert result["project"]["passed"] == 9
    assert result["null_fields"].items() >= {"x": 2, "device_id": 1, "timestamp": 1}.items()
    assert sorted(credo_project.detections.exclude(image=None).values_list("credo_id", flat=True)) == [1, 7]
    assert credo_project.detections.get(credo_id=1).device == 1
    assert_consistent(credo_project)


@pytest.mark.parametrize(("mode", "options"), [("RGBA", {}), ("P", {"transparency": 0})])
def test_a_transparent_border_is_not_light(credo_project, mode, options):
    Picture.new(mode, (60, 60)).save(file := io.BytesIO(), "PNG", **options)

    import_rows(credo_project, [row(1, frame_content=base64.b64encode(file.getvalue()).decode())])

    assert credo_project.detections.passed().get().bright_pixels == 0


def test_importing_twice_changes_nothing(credo_project):
    rows = [row(1), row(2, frame_content=frame(bright=99))]
    first = import_rows(credo_project, rows)
    before = list(credo_project.detections.values()), list(credo_project.images.values())

    second = import_rows(credo_project, rows)

    assert (second["added"], second["already_there"], second["project"]) == (0, 2, first["project"])
    assert (list(credo_project.detections.values()), list(credo_project.images.values())) == before


def test_images_that_came_first_are_used(credo_project):
    (same,) = add_pictures(credo_project, {"1.png": base64.b64decode(frame(1))})
    with open_ledger(credo_project) as ledger:
        insert_images(ledger, [("2", *NO_PIXELS, "{}")])
    known_by_votes = credo_project.images.get(name="2")

    import_rows(credo_project, [row(1), row(2)])

    linked = credo_project.detections.order_by("credo_id").values_list("image", "image__name", "image__metadata__team")
    assert [(pk, name, str(team)) for pk, name, team in linked] == [
        (same.pk, "1.png", "1"),
        (known_by_votes.pk, "2.png", "1"),
    ]
    assert len(Voter(credo_project, "ada").answer_all("spot")) == 2
    assert_consistent(credo_project)


def test_an_import_resumes_after_a_crash_and_shows_nothing_unfiltered(credo_project, monkeypatch):
    rows = [row(number, x=0, y=0) for number in range(3)] + [row(number) for number in range(3, 6)]
    with monkeypatch.context() as patch:
        patch.setattr(storing, "BATCH_ROWS", 2)
        patch.setattr(storage, "flush", Mock(side_effect=[None, SystemExit]))
        with pytest.raises(SystemExit):
            import_rows(credo_project, rows)
    assert credo_project.detections.unfiltered().count() == 2
    assert Voter(credo_project, "ada").next() is None

    result = import_rows(credo_project, rows)

    assert (result["added"], result["already_there"], result["project"]["passed"]) == (4, 2, 3)
    assert result["rejected"]["hot_pixel"] == 3
    assert_consistent(credo_project)


def test_files_are_told_apart_by_their_content(credo_project, tmp_path):
    ping = {"id": 1, "device_id": 2, "user_id": 3, "timestamp": 4, "time_received": 0, "delta_time": 7, "on_time": 6}
    users = [{"id": 1, "username": "login", "display_name": "Łucja"}, {"id": 2, "username": "two", "display_name": ""}]
    files = [
        export([ping, ping], "pings"),
        export(users, "users"),
        export([{"id": 1, "name": "Class 3b"}, {"id": 2, "name": ""}], "teams"),
        export([{"id": 2, "user_id": 3}], "devices"),
        gzip.compress(export([row(1)])),
    ]

    result = import_bytes(tmp_path, *files)

    expected = {"added": 1, "pings": 1, "pings_already_there": 1, "on_time_ms": 6, "users": 2, "teams": 2, "devices": 1}
    assert result.items() >= expected.items()
    assert list(credo_project.pings.values_list("device", "user", "on_time")) == [(2, 3, 6)]
    assert dict(credo_project.credo_users.values_list("credo_id", "name")) == {1: "Łucja", 2: "two"}
    assert import_bytes(tmp_path, *files).items() >= {"pings": 0, "users": 0, "teams": 0}.items()
    assert import_rows(credo_project, [{"id": 1, "name": "Class\0\n4b "}], "teams")["teams"] == 1
    assert dict(credo_project.credo_teams.values_list("credo_id", "name")) == {1: "Class 4b", 2: ""}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_another_program_saved_is_read(credo_project, tmp_path, encoding):
    saved = {"note": {"by": [1]}, "detections": [row(1, id="1", x=5.0, y="", visible="False", metadata={"x": [9]})]}

    import_bytes(tmp_path, json.dumps(saved, indent=2).encode(encoding))

    assert list(credo_project.detections.values_list("credo_id", "x", "y", "visible")) == [(1, 5, None, False)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "export-1.json is not valid JSON"),
        (b"id,x\n1,2\n", "is not valid JSON"),
        (b'[{"id": 1}]', "is not a CREDO export"),
        (b'{"detections": null}', "is not a CREDO export"),
        (b'{"detections": []} {"detections": []}', "is not valid JSON"),
        (b'{"detections": [{"id": 2}, {"id": 3, "latitude": 50.06', "row 2 of detections is cut off"),
        (gzip.compress(b'{"detections": [{"id": 2}]}')[:-4], "not valid JSON"),
        (b'{"detections": [7]}', "row 1 of detections is not a JSON object"),
        (b'{"detections": [{"x": 1}]}', "row 1 of detections has no id"),
        (b'{"detections": [{"id": true}]}', "has True as its id"),
        (b'{"detections": [{"id": 2, "x": 1.5}]}', "has 1.5 as its x, which must be a whole number"),
        (b'{"pings": [{"id": 2, "timestamp": "2020-01-01"}]}', "row 1 of pings has '2020-01-01' as its timestamp"),
        (export([{"id": 2, "name": "a" * 501}], "teams"), "must be text of up to 500 characters"),
        (b'{"detections": [{"id": 2, "metadata": "' + b"a" * 2**22, "goes on for more than 2 MB"),
    ],
    ids=range(14),
)
def test_a_faulty_file_is_refused_before_anything_is_written(credo_project, tmp_path, content, cause):
    with pytest.raises(CommandError, match=cause) as refusal:
        import_bytes(tmp_path, export([row(1)]), content)

    assert "50.06" not in str(refusal.value)
    assert not credo_project.detections.exists()
    assert not credo_project.images.exists()


def test_a_folder_or_a_missing_file_is_refused(credo_project, tmp_path):
    with pytest.raises(CommandError, match="is a folder"):
        crowdcut("import_credo", "hits", tmp_path)
    with pytest.raises(CommandError, match="There is no file"):
        crowdcut("import_credo", "hits", tmp_path / "none.json", "--background")


def test_real_exports_give_the_published_counts(credo_project, test_data):
    labelled = crowdcut("import_credo", "hits", test_data / "credo-export-labelled/detections.json")
    assert (labelled["added"], labelled["invisible"]) == (1544, 132)
    assert labelled["rejected"] == {"hot_pixel": 0, "too_often": 0, "too_bright": 7}

    others = [test_data / "credo-export-legacy/detections.json", test_data / "credo-pings/pings.json"]
    result = crowdcut("import_credo", "hits", *others)
    assert result["rejected"] == {"hot_pixel": 0, "too_often": 1941, "too_bright": 0}
    assert result["project"]["rejected"] == {"hot_pixel": 0, "too_often": 1941, "too_bright": 7}
    assert (result["added"], result["pings"], result["on_time_ms"]) == (2000, 2000, 1_058_004_741)
