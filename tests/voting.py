"""A volunteer who works through the API."""

from datetime import timedelta

from django.utils import timezone

from annotate.models import Task
from tests.support import api_client


class Voter:
    def __init__(self, project, name, *, client=None):
        self.project, self.client = project, client or api_client(name)

    def post(self, path, **body):
        return self.client.post(f"/api/v1/projects/{self.project.slug}/{path}/", body, format="json")

    def ask(self, path, **body):
        response = self.post(path, **body)
        assert response.status_code == 200, response.content
        return response.json()

    def next(self, **body):
        return self.ask("next", **body)["task"]

    def answer(self, task, label="cat", **body):
        return self.ask("answers", task=task["id"], labels=[label] * len(task["images"]), **body)

    def answer_all(self, label="cat"):
        """Returns the tasks that were answered."""
        answered, task = [], self.next()
        while task:
            answered.append(task)
            task = self.answer(task, label)["task"]
        return answered


def image_ids(task):
    return Task.objects.get(pk=task["id"]).image_ids


def let_leases_run_out():
    Task.objects.exclude(expires_at=None).update(expires_at=timezone.now() - timedelta(seconds=1))
