import pytest

from aggregate import experts
from aggregate.exports import label_rows
from annotate.models import Vote
from tests.support import add_pictures, api_client, crowdcut, write
from tests.voting import Voter


class Expert(Voter):
    def __init__(self, sample, name):
        super().__init__(sample.project, name, client=api_client(name, staff=True))
        self.sample = sample

    def post(self, path, **body):
        return super().post(f"samples/{self.sample.pk}/{path}", **body)


@pytest.fixture
def project(muon_project, tmp_path):
    add_pictures(muon_project, 100)
    rows = [f"{image},{muons},{10 - muons}" for image, muons in enumerate([0] * 80 + [2] * 15 + [10] * 5)]
    crowdcut("import_votes", "rings", write(tmp_path / "votes.csv", "\n".join(["image,muon,non-muon", *rows])))
    return muon_project


def test_a_sample_per_percentage_carries_weights_that_add_up_to_the_project(project):
    sample = experts.draw_expert_sample(project, "expert", per_percent=10)
    expert = Expert(sample, "e1")
    task = expert.next()
    expert.ask("answers", task=task["id"], labels=[None, *["muon"] * 24])

    label_set = experts.freeze_expert_sample(sample)

    assert (label_set.counts, label_set.unlabelled, label_set.source) == ([24, 0], 1, "expert")
    assert sum(weight for *_, weight in label_rows(label_set).rows) == pytest.approx(100)
    assert not Vote.objects.exists()
    assert expert.post("next").status_code == 409


def test_experts_share_a_sample_and_can_undo(project):
    sample = experts.draw_expert_sample(project, "expert", images=50)
    first, second = Expert(sample, "e1"), Expert(sample, "e2")
    task = first.next()
    assert len(second.answer_all("muon")) == 1
    assert "retry_after" in second.ask("next")
    first.answer(task, "muon")

    again = first.ask("undo", task=task["id"])["task"]

    assert (again["images"], again["id"] != task["id"]) == (task["images"], True)
    assert first.answer(task, "muon")["counted"] == 0
    assert first.answer(again, "non-muon") == {"counted": 36, "task": None, "votes": 50}
    assert experts.freeze_expert_sample(sample).counts == [14, 36]


def test_volunteers_cannot_reach_a_sample(project):
    sample = experts.draw_expert_sample(project, "expert", images=5)

    assert Voter(project, "v1").post(f"samples/{sample.pk}/next").status_code == 403


def test_the_api_makes_label_sets_and_sets_gold(project):
    client, api = api_client("scientist", staff=True), "/api/v1/projects/rings/"

    made = client.post(f"{api}label-sets/", {"name": "paper", "cutoffs": [20, 0]})

    assert (made.status_code, made.json()["counts"]) == (201, {"muon": 20, "non-muon": 80})
    assert client.post(f"{api}label-sets/", {"name": "paper", "cutoffs": [20, 0]}).status_code == 409
    assert client.put(f"{api}gold/", {"label_set": "paper"}).json()["images"] == 100
    assert client.put(f"{api}gold/", {"label_set": None}).json()["images"] == 0
