import pytest
from django.urls import reverse

from annotate.projects import create_project
from annotate.retirement import protected_cutoff
from jobs.models import Job
from jobs.running import run
from jobs.services import claim_job
from tests.support import add_pictures, api_client, assert_consistent
from tests.voting import Voter

API = "/api/v1/projects/pets/retirement/"


@pytest.fixture
def project(db):
    project = create_project("pets", kind="grid", classes=["<b>cat", "dog"], votes_needed=10)
    add_pictures(project, 4)
    for number in range(6):
        Voter(project, f"v{number}").answer_all("<b>cat")
    return project


@pytest.fixture
def page(project, staff_client):
    def page(**data):
        url = reverse("studio-retirement", args=["pets"])
        return (staff_client.post(url, data, follow=True) if data else staff_client.get(url)).text

    return page


def work():
    for job in Job.objects.filter(state="queued"):
        run(claim_job(job.pk))


def test_staff_see_the_saving_then_switch_the_rule_on_and_freeze_its_labels(project, page, staff_client):
    assert "data-job" in page(replay="", votes=10)
    work()
    assert "would have saved 50 % of the votes" in page()
    assert ("Recall of &lt;b&gt;cat" in page(), project.images.filter(retired=True).count()) == (True, 0)

    page(save="", rule="adaptive", protected="<b>cat", percent=20)
    work()
    page(freeze="", name="early")

    project.refresh_from_db()
    assert (project.is_adaptive, protected_cutoff(project)) == (True, {"<b>cat": 20})
    assert project.label_sets.get().counts == [4, 0]
    assert "≈ 100 %, from 6 votes" in staff_client.get(reverse("studio-cutoffs", args=["pets"])).text
    assert_consistent(project)


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        ({"save": "", "rule": "adaptive", "protected": "dog"}, "Say from which percentage"),
        ({"save": "", "rule": "adaptive", "protected": "dog", "percent": 90}, "less than or equal to 50"),
        ({"replay": "", "votes": 10, "truth": "missing"}, "Select a valid choice"),
    ],
)
def test_the_page_says_what_is_wrong_and_starts_nothing(page, data, complaint):
    assert complaint in page(**data)
    assert not Job.objects.filter(state="queued").exists()


def test_the_api_does_all_that_the_page_does(project):
    client = api_client("admin", staff=True)
    assert client.post(f"{API}label-set/", {"name": "early"}).status_code == 400
    job = client.post(f"{API}replay/", {}).json()["id"]
    assert client.put(API, {"retire": "adaptive", "protect": {"dog": 50}}).status_code == 202
    work()

    state = client.get(API).json()
    assert (state["retire"], state["protect"], state["job"]["state"]) == ("adaptive", {"dog": 50}, "done")
    result = client.get(f"/api/v1/projects/pets/jobs/{job}/").json()["result"]
    assert result["rules"]["adaptive"] == {"votes_per_image": 3, "accuracy": 1, "recall": {"<b>cat": 1}}
    assert client.post(f"{API}label-set/", {"name": "early"}).json()["counts"] == {"<b>cat": 4, "dog": 0}


@pytest.mark.parametrize("body", [{"retire": "soon"}, {"retire": "adaptive", "protect": {"dog": 20, "<b>cat": 20}}])
def test_the_api_refuses_a_bad_rule(project, body):
    assert api_client("admin", staff=True).put(API, body).status_code == 400
    project.refresh_from_db()
    assert not project.is_adaptive


def test_volunteers_cannot_change_the_rule(project):
    assert api_client("v0").put(API, {"retire": "adaptive"}).status_code == 403
