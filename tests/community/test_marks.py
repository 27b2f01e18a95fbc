import json

import pytest
from django.test import Client

from annotate.gold import set_gold
from annotate.models import Task
from community import views
from community.models import Mark
from people.accounts import delete_account
from tests.community.cast import client_of, mark, person, pets, post, work

pytestmark = pytest.mark.django_db


def download(client):
    return b"".join(client.get("/me/data/").streaming_content).decode()


def test_a_mark_is_set_once_and_can_be_taken_back():
    project, client = pets(), client_of(person("one"))

    assert [mark(client, project, "star", index=2).json() for _ in range(2)] == [{}, {}]
    assert Mark.objects.get().image_id == Task.objects.get().image_ids[2]
    mark(client, project, "star", index=2, on=False)
    assert not Mark.objects.exists()


def test_only_images_of_ones_own_tasks_can_be_marked():
    project, owner, other = pets(), client_of(person("one")), client_of(person("two"))
    body = {"task": post(owner, project, "next").json()["task"]["id"], "index": 0, "kind": "star", "on": True}

    assert post(other, project, "marks", **body).status_code == 404
    assert post(Client(), project, "marks", **body).status_code == 401
    for wrong in ({"index": 4}, {"index": -1}, {"kind": "nice"}):
        assert post(owner, project, "marks", **body | wrong).status_code == 400
    assert not Mark.objects.exists()


def test_stars_are_paged_and_only_their_owner_removes_them(monkeypatch):
    monkeypatch.setattr(views, "STARS_PER_PAGE", 2)
    project, client = pets(), client_of(person("one"))
    for index in range(3):
        mark(client, project, "star", index)
    [(oldest, _)] = client.get("/me/?page=2").context["stars"]

    client_of(person("two")).post(f"/me/stars/{oldest.pk}/remove/")
    assert Mark.objects.count() == 3
    assert len(client.post(f"/me/stars/{oldest.pk}/remove/", {"page": 2}, follow=True).context["stars"]) == 2
    assert Mark.objects.count() == 2


def test_stars_show_nothing_of_a_project_that_became_private():
    project, client = pets(), client_of(person("one"))
    mark(client, project, "star")
    project.private = True
    project.save()

    assert client.get("/me/").context["stars"] == []


def test_a_guests_marks_follow_them_into_an_account_without_doubling(client):
    project, account = pets(images=4, guests=True), person("one", password="secret words")
    mark(client_of(account), project, "star")
    for index in range(4):
        mark(client, project, "star", index)
    mark(client, project, "broken")

    client.post("/accounts/login/", {"login": "one", "password": "secret words"})

    assert account.marks.count() == Mark.objects.count() == 5


def test_deleting_an_account_removes_its_stars_and_keeps_its_flags():
    project, volunteer = pets(), person("one")
    for kind in ("star", "broken"):
        mark(client_of(volunteer), project, kind)

    delete_account(volunteer.user)

    assert [each.kind for each in Mark.objects.all()] == ["broken"]


def test_staff_review_flags_but_not_one_raised_after_they_looked(staff_client):
    project, url = pets(images=1), "/studio/projects/pets/flags/"
    for name in ("one", "two"):
        client = client_of(person(name))
        mark(client, project, "broken")
        mark(client, project, "star")
    assert client.get(url).status_code == 403
    [row] = staff_client.get(url).context["rows"]
    assert (row["image__name"], row["kind"], row["count"]) == ("0.png", "broken", 2)

    mark(client_of(person("three")), project, "broken")
    staff_client.post(url, {"newest": row["newest"]})

    assert [row["count"] for row in staff_client.get(url).context["rows"]] == [1]
    assert [row["count"] for row in staff_client.get(f"{url}?show=reviewed").context["rows"]] == [2]


def test_the_own_page_and_the_download_hold_ones_own_work_and_no_file_name(monkeypatch):
    monkeypatch.setattr("annotate.gold.SCHEDULE", ((float("inf"), 1),))
    project, volunteer = pets(), person("one", email="one@example.org")
    project.images.update(metadata={"camera": "secret-camera"})
    set_gold(project, {project.images.first().pk: [0]})
    work(project, person("two"))
    work(project, volunteer, lambda image: "cat", tasks=1)
    work(project, volunteer, lambda image: "dog", tasks=1)
    client = client_of(volunteer)
    mark(client, project, "interesting")

    text = download(client)

    data = json.loads(text)
    assert data["account"]["email"] == "one@example.org"
    assert [vote["class"] for vote in data["votes"]] == ["cat"] * 3 + ["dog"] * 3
    assert [answer["correct"] for answer in data["gold_answers"]] == [True, False]
    assert [each["kind"] for each in data["marks"]] == ["interesting"]
    assert not any(secret in text for secret in (".png", "secret-camera", "password"))
    assert client.get("/me/").context["total"] == {"images": 8, "gold_answers": 2, "gold_right": 1}


def test_a_guest_can_download_their_data_and_a_mere_visitor_has_none(client):
    assert client.get("/me/").status_code == 200
    assert client.get("/me/data/").status_code == 302

    mark(client, pets(guests=True), "star")

    data = json.loads(download(client))
    assert (data["account"]["kind"], len(data["marks"]), data["votes"]) == ("guest", 1, [])
