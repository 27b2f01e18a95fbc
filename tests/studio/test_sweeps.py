import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from aggregate.label_sets import LabelRow, save_label_set
from annotate.classes import named_categories
from jobs.models import Job
from jobs.running import run
from jobs.services import claim_job
from mlrun.models import Run
from mlrun.sweep.expert_shares import expert_shares
from mlrun.sweep.models import Sweep
from tests.mlrun.shapes import freeze
from tests.mlrun.sweeping import RINGS, fill, register_brightness
from tests.support import api_client, crowdcut

PAGES, API = "/studio/projects/rings/cutoffs/", "/api/v1/projects/rings/"
SETTINGS = {"select": "select", "test": "test", "size": 20, "recipe": "brightness"}


@pytest.fixture
def voted(muon_project, settings):
    register_brightness(settings)
    return fill(muon_project, RINGS)


def work():
    run(claim_job(Job.objects.get(state=Job.State.QUEUED).pk))


def test_staff_sweep_and_train_the_final_model_on_the_site(staff_client, voted):
    refused = staff_client.post(f"{PAGES}sweeps/", {**SETTINGS, "size": 5000})
    address = staff_client.post(f"{PAGES}sweeps/", SETTINGS).url
    waiting = staff_client.get(address)
    work()
    page = staff_client.get(address)
    winner, other = (staff_client.post(address, {"recipe": "shares", **choice}) for choice in ({}, {"choice": "90,0"}))

    best = Sweep.objects.get().job.result["best"]
    assert "Use a size of up to" in refused.text
    assert "Not trained yet" in waiting.text
    assert "on the winner" not in waiting.text
    for words in ("Used for choosing", "shortened training", "within noise of the best", "Too few images"):
        assert words in page.text
    first, second = Run.objects.filter(recipe="shares").order_by("pk")
    assert (winner.url, other.url) == (first.get_absolute_url(), second.get_absolute_url())
    assert [[each.label_set.origin[key] for key in "xy"] for each in (first, second)] == [best, [90, 0]]
    assert first.per_class == min(first.label_set.counts)
    assert staff_client.get(Run.objects.earliest("pk").get_absolute_url()).status_code == 200
    assert "{},&nbsp;{}".format(*best) in staff_client.get(f"{PAGES}sweeps/").text


def test_the_api_does_the_same_for_staff_alone(voted):
    client = api_client("staff", staff=True)
    started = client.post(f"{API}sweeps/", SETTINGS, format="json")
    address = f"{API}sweeps/{started.json()['sweep']}/"

    def train(**body):
        return client.post(f"{address}train/", body, format="json")

    assert (started.status_code, train().status_code) == (202, 409)
    work()
    found = client.get(address).json()
    assert found["result"] == found["job"]["result"]
    assert [each["sweep"] for each in client.get(f"{API}sweeps/").json()["results"]] == [found["sweep"]]
    assert [train(choice=choice).status_code for choice in ("15,0", "100,0", "fractions")] == [400] * 3
    assert train().json()["labels"] == found["result"]["labels"]
    assert api_client("volunteer").get(address).status_code == 403


def test_the_experts_share_at_each_percentage_is_on_the_page_and_in_the_api(staff_client, muon_project, voted):
    at_20 = voted[52:64]
    labels = dict.fromkeys(voted[:40] + at_20[:3], "non-muon") | dict.fromkeys(at_20[3:], "muon")
    freeze(muon_project, "experts", labels, source="expert")
    freeze(muon_project, "crowd", labels)

    points = staff_client.get(f"{API}cutoffs/expert-shares/?labels=experts").json()["points"]

    assert [(each["percent"], each["images"], each["share"]) for each in points] == [(0, 40, 0), (20, 12, 0.75)]
    assert points[1]["interval"] == pytest.approx([0.468, 0.911], abs=0.001)
    assert "75.0\N{NO-BREAK SPACE}%" in staff_client.get(PAGES).text
    assert "No image of this label set has enough votes" in staff_client.get(f"{PAGES}?experts=test").text
    assert staff_client.get(f"{API}cutoffs/expert-shares/?labels=crowd").status_code == 400


def test_the_experts_shares_fetch_no_row_per_tally(muon_project, voted):
    experts = freeze(muon_project, "experts", dict.fromkeys(voted, "muon"), source="expert")

    with CaptureQueriesContext(connection) as queries:
        points = expert_shares(experts)["points"]

    assert {each["percent"] // 10: each["images"] for each in points} == RINGS
    with connection.cursor() as cursor:
        for query in queries:
            cursor.execute(query["sql"])
            assert len(cursor.fetchall()) == 1


def test_the_experts_share_follows_sampling_weights(muon_project, voted):
    rows = [LabelRow(voted[0].pk, 0, weight=1), LabelRow(voted[1].pk, 1, weight=9)]
    origin = {"method": "sample", "weighted": True, "description": "Made for a test."}
    save_label_set(muon_project, "drawn", named_categories(muon_project), rows, source="expert", origin=origin)

    (point,) = crowdcut("expert_shares", "rings", "--labels", "drawn")["points"]

    assert (point["positives"], point["share"]) == (1, pytest.approx(0.1))
