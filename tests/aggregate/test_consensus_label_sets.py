"""`make_labels --method`, by command, page and API."""

import pytest
from django.core.management import CommandError

from aggregate.consensus import DESCRIPTIONS
from aggregate.models import LabelSet
from annotate.exclusion import set_excluded
from annotate.gold import set_gold
from annotate.projects import create_project
from jobs.models import Job
from jobs.running import ClaimLostError, run
from jobs.services import cancel_job, claim_job
from people.models import Volunteer
from tests.support import add_pictures, api_client, crowdcut, write

PAGE, API = "/studio/projects/pets/label-sets/", "/api/v1/projects/pets/label-sets/"


@pytest.fixture
def project(db):
    project = create_project("pets", kind="tag", classes=["cat", "dog", "fox"], votes_needed=5)
    add_pictures(project, 5)
    return project


@pytest.fixture
def import_votes(project, tmp_path):
    def import_votes(rows="0,a,cat 0,b,cat 0,c,cat 1,a,dog 1,b,dog 1,c,cat 2,a,abstain 3,b,dog"):
        text = "image,volunteer,label\n" + rows.replace(" ", "\n")
        crowdcut("import_votes", "pets", write(tmp_path / "votes.csv", text))

    return import_votes


def stored(name):
    label_set = LabelSet.objects.get(name=name)
    rows = label_set.labels.values_list("image__name", "label", "confidence")
    return {image: (label_set.classes[label], confidence) for image, label, confidence in rows}


@pytest.mark.parametrize("method", DESCRIPTIONS)
def test_every_image_with_a_vote_for_a_class_is_labelled_though_none_is_retired(import_votes, method):
    import_votes()

    result = crowdcut("make_labels", "pets", "crowd", "--method", method)

    assert (result["counts"], result["unlabelled"]) == ({"cat": 1, "dog": 2, "fox": 0}, 1)
    assert all(0.5 < confidence <= 1 for _, confidence in stored("crowd").values())
    assert LabelSet.objects.get().origin["method"] == method


def test_majority_leaves_ties_and_excluded_volunteers_out(import_votes, project):
    import_votes()
    crowdcut("make_labels", "pets", "before", "--method", "majority")
    set_excluded(project, Volunteer.objects.get(name="b"), True)
    crowdcut("make_labels", "pets", "after", "--method", "majority")

    assert stored("before") == {"0.png": ("cat", 1), "1.png": ("dog", 0.6667), "3.png": ("dog", 1)}
    assert stored("after") == {"0.png": ("cat", 1)}


def test_a_gold_image_keeps_its_class(import_votes, project):
    import_votes()
    set_gold(project, {project.images.get(name="1.png").pk: [2]})

    result = crowdcut("make_labels", "pets", "crowd", "--method", "auto")

    assert stored("crowd")["1.png"] == ("fox", 1)
    assert "gold" in result["description"]


def test_refusals_say_why_and_leave_nothing(import_votes):
    def refusal(*more):
        with pytest.raises(CommandError) as caught:
            crowdcut("make_labels", "pets", "crowd", "--method", "auto", *more)
        return str(caught.value)

    assert "has a vote yet" in refusal("--background")
    import_votes("0,a,cat 0,b,dog")
    assert "--min-votes goes with" in refusal("--min-votes", 2)
    assert "each is a tie" in refusal()
    assert not LabelSet.with_drafts.exists()


def test_a_cancelled_job_leaves_no_label_set(import_votes):
    import_votes()
    job = claim_job(crowdcut("make_labels", "pets", "crowd", "--method", "auto", "--background")["job"])

    with pytest.raises(ClaimLostError):
        run(job, lambda stage, *_: stage == "Storing labels" and cancel_job(job))

    assert not LabelSet.with_drafts.exists()


def test_page_and_api_label_a_small_project_at_once_and_queue_a_large_one(import_votes, staff_client, monkeypatch):
    import_votes()
    api = api_client("admin", staff=True)

    def by_page(name):
        return staff_client.post(PAGE, {"consensus-name": name, "consensus-method": "auto"}, follow=True)

    assert "The label set page is frozen" in by_page("page").text
    assert "exists already" in by_page("page").text
    assert api.post(API, {"name": "api", "method": "auto"}).status_code == 201
    assert api.post(API, {"name": "other", "method": "best"}).status_code == 400

    monkeypatch.setattr("aggregate.vote_arrays.SMALL_PROJECT_VOTES", 3)
    assert "data-job" in by_page("queued-page").text
    assert api.post(API, {"name": "queued-api", "method": "auto"}).status_code == 202
    for job in Job.objects.filter(state=Job.State.QUEUED):
        run(claim_job(job.pk))
    assert stored("page") == stored("api") == stored("queued-page") == stored("queued-api")
