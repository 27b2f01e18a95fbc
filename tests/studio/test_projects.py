"""A project's life, from its creation to its deletion, and who may take part in it."""

import os
import re
import time

import pytest
from django.apps import apps
from django.core.files.storage import default_storage
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from aggregate.experts import draw_expert_sample
from aggregate.gold import choose_gold
from annotate import deleting
from annotate.members import invite_members
from annotate.models import Project
from annotate.projects import create_from_preset
from files import storage
from jobs.models import Job
from mlrun.models import Run
from mlrun.services import start_training
from people.models import Invitation, User, Volunteer
from studio import urls
from tests.mlrun.shapes import add_shapes, freeze
from tests.people.support import sign_up
from tests.studio.running import fresh, give_tallies, signed_in, studio, work_off_jobs
from tests.support import add_pictures, assert_consistent, crowdcut, png, write
from tests.voting import Voter

OWN_TASK = {"title": "Pets at home", "kind": "tag", "classes": "cat\r\n\r\n dog ", "votes_needed": 3}


def test_an_admin_creates_a_draft_from_scratch_or_from_a_preset(staff_client):
    assert staff_client.post("/studio/new/", OWN_TASK).url == "/studio/projects/pets-at-home/"
    staff_client.post("/studio/new/", {**OWN_TASK, "slug": "rings", "preset": "muon"})

    made = Project.objects.order_by("pk").values_list("status", "kind", "classes", "votes_needed")
    assert list(made) == [("draft", "tag", ["cat", "dog"], 3), ("draft", "grid", ["muon", "non-muon"], 10)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"classes": ""}, "required"),
        ({"kind": "grid", "classes": "a\nb\nc"}, "two classes"),
        ({"slug": "a/b"}, "cannot name a project"),
        ({"title": "猫"}, "Give a short name"),
    ],
)
def test_a_project_that_cannot_be_made_is_refused_with_the_reason(staff_client, change, message):
    assert message in staff_client.post("/studio/new/", {**OWN_TASK, **change}).text
    assert not Project.objects.exists()


def test_volunteers_get_tasks_only_while_the_project_is_live(staff_client):
    project = create_from_preset("hits", "credo", status="draft")
    voter = Voter(project, "volunteer")

    def become(status):
        return staff_client.post(studio(project, "status/"), {"status": status}, follow=True).text

    assert "Add images before you launch" in become("live")
    add_pictures(project, 2)
    assert voter.post("next").status_code == 404
    for status, has_task in [("live", True), ("paused", False), ("live", True), ("archived", False)]:
        become(status)
        assert (fresh(project).status, bool(voter.next())) == (status, has_task)
    for status in ["draft", "deleting", "nonsense"]:
        assert "cannot become" in become(status)


def test_the_preview_walks_through_a_draft_and_writes_nothing(staff_client):
    project = create_from_preset("rings", "muon", status="draft", grid=(2, 2))
    add_pictures(project, 10)
    assert "nothing is saved" in staff_client.get(studio(project, "preview/")).text

    def ask(step, **body):
        return staff_client.post(
            studio(project, f"preview/{step}/"), {**body, "ahead": True}, "application/json"
        ).json()

    with CaptureQueriesContext(connection) as queries:
        tasks = [ask("next")["task"]]
        while task := ask("answers", task=tasks[-1]["id"], labels=["muon"] * 4)["task"]:
            tasks.append(task)
        undone = ask("undo", task=tasks[1]["id"])

    assert [len(task["images"]) for task in tasks] == [4, 4, 2]
    assert len({image["url"] for task in tasks for image in task["images"]}) == 10
    assert [undone["task"], undone["ahead"]] == tasks[1:]
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}


def test_a_finished_project_can_still_be_previewed(staff_client, muon_project, tmp_path):
    add_pictures(muon_project, 2)
    give_tallies(muon_project, tmp_path, [(10, 0), (0, 10)])
    reply = staff_client.post(studio(muon_project, "preview/next/"), {}, "application/json")
    assert len(reply.json()["task"]["images"]) == 2


def test_members_join_a_private_project_by_name_or_by_link(staff_client):
    project = create_from_preset("hits", "credo", private=True)
    named, invited, newcomer = signed_in("named"), signed_in("invited"), Client()
    page = project.get_absolute_url()
    assert named.get(page).status_code == 404

    staff_client.post(studio(project, "settings/people/members/add/"), {"name": " NAMED "})
    staff_client.post(studio(project, "settings/people/"), {"days": 3, "uses": 2})
    link = Invitation.objects.get().get_absolute_url()
    assert link in staff_client.get(studio(project, "settings/people/")).text
    invited.post(link)
    invited.post(link)
    newcomer.get(link)
    sign_up(newcomer, "newcomer")
    assert [client.get(page).status_code for client in (named, invited, newcomer)] == [200, 200, 200]
    assert invited.get(studio(project)).status_code == 403

    staff_client.post(studio(project, "settings/people/members/remove/"), {"name": "named"})
    assert named.get(page).status_code == 404
    unknown = staff_client.post(studio(project, "settings/people/members/add/"), {"name": "nobody"}, follow=True)
    assert "no account called" in unknown.text


def test_a_revoked_link_admits_nobody(staff_client, credo_project):
    invitation = invite_members(credo_project)
    staff_client.post(studio(credo_project, f"settings/people/invitations/{invitation.pk}/revoke/"))
    signed_in("late").post(invitation.get_absolute_url())
    assert not credo_project.members.exists()


def busy_project(slug, folder):
    """A project with a row in most tables."""
    project = create_from_preset(slug, "muon", grid=(2, 2))
    labels = add_shapes(project, {"muon": 10, "non-muon": 10})
    add_pictures(project, {"own.png": png(len(slug))})
    crowdcut("import_votes", slug, write(folder / "votes.csv", "image,volunteer,label\n0,a,muon\n1,b,muon"))
    crowdcut("import_votes", slug, write(folder / "tallies.csv", "image,muon,non-muon\n2,4,6"))
    run = start_training(freeze(project, "crowd", labels))
    run.model_file = storage.store(slug.encode(), folder="models", extension=".keras")
    run.save()
    run.predictions.create(image=next(iter(labels)), probabilities=b"")
    choose_gold(project, freeze(project, "gold", dict(list(labels.items())[8:12])))
    draw_expert_sample(project, "expert", images=4)
    invite_members(project)
    voter = Voter(project, f"{slug}-volunteer")
    voter.ask("marks", task=voter.next()["id"], index=0, kind="broken", on=True)
    voter.answer_all("muon")
    return project


def staff_addresses(slug, **values):
    """Each page and endpoint of a project, and its parameters: `values`, or else the first choice, or else 1."""

    def fill(match):
        choices = re.fullmatch(r"([\w-]+)\|.*", match["pattern"] or "")
        return str(values.get(match["group"] or match["converted"], choices[1] if choices else 1))

    for base, patterns in [(f"/studio/projects/{slug}/", urls.pages), (f"/api/v1/projects/{slug}/", urls.api)]:
        for pattern in patterns:
            parameter = r"\(\?P<(?P<group>\w+)>(?P<pattern>[^)]*)\)|<\w+:(?P<converted>\w+)>"
            path = re.sub(parameter, fill, str(pattern.pattern))
            yield base + re.sub(r"[\\^$]", "", path), set(pattern.pattern.regex.groupindex)


def test_a_manager_reaches_nothing_of_another_project(credo_project, tmp_path):
    other = busy_project("secret", tmp_path)
    manager = signed_in("manager", manages=credo_project)
    ids = {
        "image_id": other.images.first().pk,
        "job_id": other.runs.get().job_id,
        "run_id": other.runs.get().pk,
        "sample_id": other.expert_samples.get().pk,
        "pseudonym": other.participations.first().volunteer.pseudonym,
        "name": "crowd",
        "invitation_id": Invitation.objects.get().pk,
    }

    def statuses(address):
        # Some endpoints check the body before they look anything up.
        request = {"data": '{"excluded": true}', "content_type": "application/json"}
        methods = ("GET", "POST", "PUT", "DELETE")
        return {manager.generic(method, address, **request).status_code for method in methods} - {405}

    assert {url: found for url, _ in staff_addresses("secret", **ids) if (found := statuses(url)) != {403}} == {}
    borrowed = [url for url, names in staff_addresses("hits", **ids) if names & ids.keys()]
    assert len(borrowed) > 10
    assert {url: found for url in borrowed if (found := statuses(url)) != {404}} == {}
    for address, names in [("/studio/", None), *staff_addresses("hits")]:
        if not names:
            assert b"secret" not in manager.get(address).getvalue(), address


def test_a_manager_finds_the_studio_but_cannot_create_or_delete(credo_project):
    manager, volunteer = signed_in("manager", manages=credo_project), signed_in("volunteer")
    assert 'href="/studio/"' in manager.get("/").text
    assert 'href="/studio/"' not in volunteer.get("/").text
    assert manager.get(studio(credo_project, "settings/")).status_code == 200
    assert manager.post("/studio/new/", OWN_TASK).status_code == 403
    assert manager.post(studio(credo_project, "settings/delete/"), {"confirmation": "hits"}).status_code == 403

    left = manager.post(studio(credo_project, "settings/people/managers/remove/"), {"name": "manager"})
    assert (left.url, manager.get("/studio/").status_code) == ("/", 403)


def row_counts():
    models = [model for model in apps.get_models() if model._meta.app_label in ("annotate", "aggregate", "mlrun")]
    rows = {model.__name__: model._base_manager.count() for model in [*models, Invitation]}
    return {**rows, "imported": Volunteer.objects.filter(kind="imported").count()}


def stored_files(project):
    return {*project.images.values_list("file", flat=True), project.runs.get().model_file}


def test_deleting_removes_all_of_a_project_and_nothing_of_another(staff_client, tmp_path):
    kept = busy_project("kept", tmp_path)
    before = row_counts()
    doomed = busy_project("doomed", tmp_path)
    kept_files, own_files = stored_files(kept), stored_files(doomed) - stored_files(kept)
    Job.objects.filter(scope=kept.scope, state="queued").update(state="cancelled")
    for key in own_files | kept_files:
        os.utime(default_storage.path(key), (time.time() - 5,) * 2)
    delete = studio(doomed, "settings/delete/")

    assert "to confirm" in staff_client.post(delete, {"confirmation": "kept"}).text
    assert "No worker is running" in staff_client.post(delete, {"confirmation": "doomed"}, follow=True).text
    assert staff_client.get(studio(doomed)).status_code == Voter(doomed, "late").post("next").status_code == 404
    work_off_jobs()

    assert row_counts() == before
    assert not Job.objects.filter(scope=doomed.scope).exists()
    assert len(own_files) == 2
    assert {key for key in own_files | kept_files if default_storage.exists(key)} == kept_files
    assert User.objects.filter(username="doomed-volunteer").exists()
    assert_consistent(kept)
    connection.check_constraints()


def test_a_deletion_that_failed_half_way_can_be_tried_again(staff_client, tmp_path, monkeypatch):
    job = deleting.start_deletion(busy_project("doomed", tmp_path), confirmation="doomed")
    with monkeypatch.context() as patch:
        patch.setattr(Run._base_manager, "filter", lambda *_, **lookups: 1 / 0 if lookups else Run.objects.all())
        with pytest.raises(ZeroDivisionError):
            work_off_jobs()
    retry = reverse("studio-retry-deletion", args=[job.pk])
    assert retry in staff_client.get("/studio/").text

    staff_client.post(retry)
    work_off_jobs()
    assert not any(row_counts().values())


def test_a_file_that_another_import_has_just_stored_survives_a_deletion(muon_project):
    (image,) = add_pictures(muon_project, 1)
    deleting.start_deletion(muon_project, confirmation="rings")
    os.utime(default_storage.path(image.file), (time.time() + 60,) * 2)
    work_off_jobs()
    assert default_storage.exists(image.file)
    assert not Project.objects.exists()
