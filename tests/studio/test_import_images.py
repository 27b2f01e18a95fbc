import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse

from files import limits
from files.archives import stream_zip
from jobs.inputs import remove_unneeded_inputs
from jobs.models import Job
from jobs.running import run
from jobs.services import claim_job
from people.models import User
from tests.support import api_client, png

API = "/api/v1/projects/hits/images/"
PAGE = "/studio/projects/hits/import/"

pytestmark = pytest.mark.usefixtures("credo_project")


def image(seed):
    return SimpleUploadedFile(f"{seed}.png", png(seed))


def archive(**others):
    return SimpleUploadedFile("photos.zip", b"".join(stream_zip({"photos/0.png": png(0), **others}.items())))


def manifest():
    return SimpleUploadedFile("list.csv", b"image,camera\n0.png,north\n")


def work():
    result = run(claim_job(Job.objects.get(state="queued").pk))
    remove_unneeded_inputs()
    return result


@pytest.mark.parametrize(
    ("body", "added"),
    [
        (lambda: {"file": image(0), "manifest": manifest()}, 1),
        (lambda: {"file": [image(0), image(1)], "manifest": manifest()}, 2),
        (lambda: {"file": archive(), "manifest": manifest()}, 1),
        (lambda: {"file": [manifest(), archive()]}, 1),
    ],
    ids=["image", "images", "zip", "zip-and-table"],
)
def test_the_api_answers_with_a_job_that_imports_the_upload(credo_project, body, added):
    client = api_client("admin", staff=True)

    reply = client.post(API, {**body(), "prefix": "run/"}, format="multipart")
    work()

    assert reply.status_code == 202
    assert client.get(reverse("api-job", args=["hits", reply.data["id"]])).data["result"]["added"] == added
    assert credo_project.images.get(name="run/0.png").metadata["camera"] == "north"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (lambda: {"prefix": "run/"}, "Give images, a manifest, or both"),
        (lambda: {"file": [archive(), image(1)]}, "photos.zip is an archive"),
        (lambda: {"file": [image(seed) for seed in range(4)]}, "can hold 3 files"),
        (lambda: {"file": SimpleUploadedFile("big.zip", bytes(20_000))}, "Split it"),
        (lambda: {"file": image(0), "prefix": "x" * 300}, "A prefix is at most"),
    ],
    ids=["nothing", "zip-and-image", "many", "large", "prefix"],
)
def test_the_api_refuses_a_bad_upload_without_a_job(monkeypatch, body, cause):
    monkeypatch.setattr(limits, "MAX_UPLOAD_FILES", 3)
    monkeypatch.setattr(limits, "MAX_UPLOAD_BYTES", 10_000)

    reply = api_client("admin", staff=True).post(API, body(), format="multipart")

    assert (reply.status_code, Job.objects.count()) == (400, 0)
    assert cause in reply.data["detail"]


def test_volunteers_cannot_import(client):
    assert api_client("volunteer").post(API, {"file": image(0)}, format="multipart").status_code == 403
    client.force_login(User.objects.get(username="volunteer"))
    assert client.post(PAGE, {"images": image(0)}).status_code == 403


def test_a_stranger_cannot_send_a_large_file(settings):
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = 100
    stranger = Client(enforce_csrf_checks=True)
    stranger.cookies["csrftoken"] = "x" * 32

    assert stranger.post(PAGE, {"images": image(0), "csrfmiddlewaretoken": "x" * 32}).status_code == 400


def test_the_page_names_each_refused_file_as_text(staff_client):
    address = staff_client.post(PAGE, {"images": archive(**{"photos/<b>.png": b"words"})}).url
    work()

    assert "&lt;b&gt;.png is not an image" in staff_client.get(address).text


def test_a_checked_upload_is_imported_without_sending_it_again(staff_client, credo_project):
    address = staff_client.post(PAGE, {"images": [image(0), image(1)], "dry_run": "1"}).url
    assert (work()["added"], credo_project.images.count()) == (2, 0)

    staff_client.post(f"{address}confirm/")

    assert (work()["added"], credo_project.images.count()) == (2, 2)
