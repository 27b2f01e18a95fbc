from datetime import timedelta

import pytest
from django.utils import timezone

from aggregate.models import SkillSurvey
from annotate.gold import set_gold
from annotate.models import Task
from annotate.projects import create_project
from jobs.models import Job
from jobs.running import run
from jobs.services import claim_job
from people.models import User, Volunteer
from tests.support import add_pictures, api_client, assert_consistent, crowdcut, write
from tests.voting import Voter, image_ids

PAGES, API = "/studio/projects/pets/volunteers/", "/api/v1/projects/pets/"
PETS = ["cat", "dog"]


@pytest.fixture
def admin(db):
    return api_client("admin", staff=True)


@pytest.fixture
def project(db, tmp_path):
    """Of 80 retired images, a, b and c get all right, and lazy calls all cats. c skips the last."""
    rows = [
        f"{image},{name},{'cat' if name == 'lazy' else 'abstain' if (name, image) == ('c', 79) else PETS[image % 2]}"
        for image in range(80)
        for name in ("a", "b", "c", "lazy")
    ]
    project = create_project("pets", kind="tag", classes=PETS, votes_needed=4)
    table = write(tmp_path / "votes.csv", "\n".join(["image,volunteer,label", *rows]))
    crowdcut("import_votes", "pets", table, "--create-missing")
    return project


def pseudonym(name):
    return (Volunteer.objects.filter(name=name) | Volunteer.objects.filter(user__username=name)).get().pseudonym


def figures(admin, name):
    return admin.get(f"{API}volunteers/{pseudonym(name)}/").json()


def work_off_the_queue():
    for job in Job.objects.filter(state=Job.State.QUEUED):
        run(claim_job(job.pk))


def test_imported_volunteers_have_figures_and_signs_under_their_pseudonyms(project, admin):
    lazy, careful = figures(admin, "lazy"), figures(admin, "c")

    assert lazy["name"] == pseudonym("lazy")
    assert lazy.items() >= {"votes": 80, "agreement": 0.5, "kappa": 0, "one_answer": True, "at_chance": True}.items()
    assert lazy["against_others"] == [[0, 40, 0], [0, 40, 0]]
    assert careful.items() >= {"abstentions": 1, "kappa": 1, "at_chance": False, "task_s": None}.items()
    assert careful["against_others"] == [[0, 40, 0], [1, 0, 39]]
    assert [row["name"] for row in admin.get(f"{API}volunteers/?signs=true").json()["results"]] == [lazy["name"]]
    assert len(admin.get(f"{API}volunteers/").json()["results"]) == 4


def test_the_list_sorts_filters_and_pages(project, staff_client, monkeypatch):
    monkeypatch.setattr("studio.pages.volunteers.VOLUNTEERS_PER_PAGE", 3)

    def shown(query):
        return [skill.volunteer.name for skill in staff_client.get(f"{PAGES}?{query}").context["page"]]

    assert shown("order=kappa")[0] == "lazy"
    assert shown("order=-kappa&page=2") == shown("show=signs") == shown("search=lazy") == ["lazy"]
    assert shown("show=excluded") == []
    assert shown("order=password&page=x&show=%00&search=%00") == ["a", "b", "c"]
    assert "signs, not proof" in staff_client.get(f"{PAGES}{pseudonym('lazy')}/").text


def test_live_volunteers_are_timed_and_measured_on_gold(db, admin, monkeypatch):
    monkeypatch.setattr("annotate.gold.SCHEDULE", ((3, 1), (1000, 0)))
    project = create_project("pets", kind="tag", classes=PETS, votes_needed=3)
    images = add_pictures(project, 15)
    set_gold(project, {image.pk: [label] for image, label in zip(images, [0, 0, 1], strict=False)})
    for name, seconds in {"slow": 12, "steady": 8, "quick": 1}.items():
        start, tasks = timezone.now(), Voter(project, name).answer_all("cat")
        for number, task in enumerate(tasks):
            # Each was fetched ahead, at the answer before the last.
            handed_at, answered_at = (start + timedelta(seconds=seconds * step) for step in (number - 1, number + 1))
            Task.objects.filter(pk=task["id"]).update(handed_at=handed_at, answered_at=answered_at)

    quick, steady = figures(admin, "quick"), figures(admin, "steady")

    assert (quick["name"], quick["task_s"], quick["too_fast"]) == ("quick", pytest.approx(1), True)
    assert (steady["task_s"], steady["too_fast"]) == (pytest.approx(8), False)
    assert (steady["gold_accuracy"], steady["against_gold"]) == (pytest.approx(2 / 3), [[0, 2, 0], [0, 1, 0]])


def test_excluding_says_what_reopens_and_can_be_reversed(project, staff_client, admin):
    page = f"{PAGES}{pseudonym('lazy')}/"
    alpha = admin.get(f"{API}agreement/").json()["alpha"]

    assert "80 retired images would reopen" in staff_client.get(f"{page}exclude/").text
    assert project.images.filter(retired=True).count() == 80
    assert "no longer count" in staff_client.post(f"{page}exclude/", follow=True).text
    assert project.images.filter(retired=True).count() == 0
    assert figures(admin, "lazy").items() >= {"excluded": True, "votes": 80, "one_answer": True}.items()
    assert admin.get(f"{API}agreement/").json()["alpha"] == 1 > alpha

    staff_client.post(f"{page}include/")
    assert project.images.filter(retired=True).count() == 80
    assert admin.get(f"{API}agreement/").json()["alpha"] == alpha
    assert_consistent(project)


def test_an_image_with_a_late_vote_to_stand_in_does_not_reopen(db, admin):
    project = create_project("pets", kind="tag", classes=PETS, votes_needed=1)
    add_pictures(project, 3)
    late = Voter(project, "late")
    task = late.next()
    Task.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    Voter(project, "first").answer_all()
    late.answer(task)
    url = f"{API}volunteers/{pseudonym('first')}/exclusion/"

    assert admin.put(url, {"excluded": True, "dry_run": True}).json() == {"reopen": 2, "job": None}
    assert admin.put(url, {"excluded": True}).json()["job"]["result"] == {"votes": 3}
    assert list(project.images.filter(retired=True).values_list("pk", flat=True)) == image_ids(task)


def test_a_large_recount_is_a_job_that_must_end_before_it_is_reversed(project, admin, monkeypatch):
    monkeypatch.setattr("aggregate.volunteers.QUICK_RECOUNT_VOTES", 10)
    url = f"{API}volunteers/{pseudonym('lazy')}/exclusion/"

    assert admin.put(url, {"excluded": True}).status_code == 202
    assert admin.put(url, {"excluded": False}).status_code == 409
    work_off_the_queue()
    assert project.images.filter(retired=True).count() == 0


def test_a_large_projects_figures_come_from_a_job(project, staff_client, admin, monkeypatch):
    monkeypatch.setattr("aggregate.vote_arrays.SMALL_PROJECT_VOTES", 10)

    assert "a worker is working out" in staff_client.get(PAGES).text
    work_off_the_queue()
    assert len(staff_client.get(PAGES).context["page"]) == 4

    admin.put(f"{API}volunteers/{pseudonym('lazy')}/exclusion/", {"excluded": True})
    SkillSurvey.objects.update(taken_at=timezone.now() - timedelta(hours=1))
    assert admin.get(f"{API}agreement/").json()["behind"]
    work_off_the_queue()
    assert admin.get(f"{API}agreement/").json().items() >= {"behind": False, "alpha": 1}.items()


def test_managers_reach_only_their_own_projects_volunteers(project, client):
    manager = api_client("manager")
    create_project("other", kind="tag", classes=PETS, votes_needed=1).managers.add(user := User.objects.get())
    client.force_login(user)
    lazy = pseudonym("lazy")

    for path in ("", f"{lazy}/", f"{lazy}/exclude/"):
        assert client.post(PAGES + path).status_code == 403
    assert client.post(f"/studio/projects/other/volunteers/{lazy}/exclude/").status_code == 404
    assert manager.put(f"/api/v1/projects/other/volunteers/{lazy}/exclusion/", {"excluded": True}).status_code == 404


def test_the_five_judges_tallies_give_their_winning_votes(credo_project, admin, test_data):
    crowdcut("import_votes", "hits", test_data / "credo-five-judge-votes" / "votes.csv", "--create-missing")

    wins = {
        row["name"]: row for row in admin.get("/api/v1/projects/hits/agreement/?percent=80").json()["winning_votes"]
    }

    # Of the 694 signals with four votes or more, 401 have five.
    assert (wins["signal"]["images"], wins["signal"]["mean"]) == (694, pytest.approx(4 + 401 / 694))
    assert wins["artefact"].items() >= {"images": 1150, "mean": 5, "deviation": 0}.items()
