import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotate.projects import create_project
from jobs.models import Job
from jobs.running import run
from jobs.services import claim_job
from tests.annotate.exported import answer, classification, tallies, write_classifications
from tests.support import add_pictures, api_client


@pytest.fixture
def project(db):
    project = create_project("pets", kind="tag", classes=["cat", "dog"], votes_needed=2)
    add_pictures(project, 2)
    return project


def upload(text):
    return SimpleUploadedFile("upload.csv", text if isinstance(text, bytes) else text.encode())


def work():
    return run(claim_job(Job.objects.get(state="queued").pk))


class Visit:
    """Goes from page to page as a browser would, with the work done in between."""

    def __init__(self, client, page, **data):
        self.client = client
        self._go(reverse(page, args=["pets"]), data)

    def _go(self, url, data):
        self.url = self.client.post(url, data).url
        work()
        response = self.client.get(self.url)
        self.text, self.form = response.content.decode(), response.context.get("form")

    def send(self, **changes):
        shown = {field.name: field.value() for field in self.form if field.value() not in (None, False)}
        self._go(self.url, shown | changes)


def test_a_question_and_its_answers_are_chosen_on_the_page_after_one_upload(project, staff_client, tmp_path):
    sharp = answer("Yes", "T1", "Is it <b>sharp</b>?")
    rows = [
        classification(n, "v", n, said, sharp, fields={"file": f"{n}.png"})
        for n, said in enumerate(["Kitten", "dog", "dog"])
    ]
    file = upload(write_classifications(tmp_path / "export.csv", rows).read_bytes())

    visit = Visit(staff_client, "studio-import-votes", file=file)
    assert "Is it &lt;b&gt;sharp" in visit.text
    assert "Tick one question" in staff_client.post(visit.url, {"questions": [0, 1], "unknown": "skip"}).text
    visit.send(questions=[0])
    assert "Import now" not in visit.text
    visit.send(answer_0="class:cat")
    assert "Among the unknown images: 2.png" in visit.text
    visit.send(unknown="create", confirm=1)  # Another choice, so its figures come first.
    assert tallies(project) == {}
    visit.send(confirm=1)

    assert "The import is done" in visit.text
    assert tallies(project) == {"0.png": "0,1", "1.png": "0,0,1", "2.png": "0,0,1"}


def test_the_columns_of_a_table_of_labels_are_chosen_on_the_page(project, staff_client):
    visit = Visit(staff_client, "studio-import-labels", name="truth", file=upload("file,kind\n0,cat\n1,wolf\n"))
    assert "there is no column" in visit.text
    visit.send(image="file", label="kind")
    visit.send(answer_1="class:dog")
    assert not project.label_sets.exists()

    visit.send(confirm=1)

    assert project.label_sets.get(name="truth").counts_by_class == {"cat": 1, "dog": 1}


def test_the_api_imports_votes_and_labels_and_can_try_first(project):
    client = api_client("admin", staff=True)

    def post(path, text, **data):
        response = client.post(f"/api/v1/projects/pets/{path}/import/", {"file": upload(text), **data}, "multipart")
        assert response.status_code == 202
        return work()

    votes, options = "image,who,label\n0,v,kitten\n9,v,dog\n", {"map": ["kitten=cat"], "columns": ["volunteer=who"]}
    assert post("votes", votes, **options, skip_unknown=True, dry_run=True)["counted"] == 1
    assert tallies(project) == {}
    assert post("votes", votes, **options, create_missing=True)["counted"] == 2
    assert post("label-sets", "image,label\n0,cat\n1,dog\n", name="truth")["counts"] == {"cat": 1, "dog": 1}


@pytest.mark.parametrize("path", ["votes", "label-sets"])
def test_only_staff_import_and_only_an_upload_into_a_project_that_exists(project, tmp_path, path):
    def post(client, slug, file):
        name = {"name": "truth"} if path == "label-sets" else {"create_missing": True}
        return client.post(f"/api/v1/projects/{slug}/{path}/import/", {"file": file, **name}, "multipart").status_code

    admin = api_client("admin", staff=True)

    assert post(api_client("volunteer"), "pets", upload("image,label\n")) == 403
    assert post(admin, "missing", upload("image,label\n")) == 404
    assert post(admin, "pets", str(tmp_path / "votes.csv")) == 400
    assert not Job.objects.filter(state="queued").exists()


def test_another_projects_check_cannot_be_opened(project, staff_client):
    create_project("other", kind="tag", classes=["a", "b"], votes_needed=1)
    visit = Visit(staff_client, "studio-import-votes", file=upload("image,cat\n0,1\n"))

    assert staff_client.get(visit.url.replace("pets", "other")).status_code == 404
