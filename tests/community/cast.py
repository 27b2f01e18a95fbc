"""Volunteers who work through the same services as the labelling page."""

from django.test import Client

from annotate.answers import answer
from annotate.handout import next_tasks
from annotate.projects import create_project
from people.models import User
from people.volunteers import volunteer_of_account
from tests.support import add_pictures


def pets(slug="pets", images=16, **fields):
    """A 2×2 grid project in which every fourth image, by id, is a cat."""
    options = {"kind": "grid", "grid": (2, 2), "classes": ["cat", "dog"], "votes_needed": 5, **fields}
    project = create_project(slug, **options)
    if images:
        add_pictures(project, images)
    return project


def truth(image_id):
    return "dog" if image_id % 4 else "cat"


def person(name, **fields):
    return volunteer_of_account(User.objects.create_user(name, **fields))


def client_of(volunteer):
    client = Client()
    client.force_login(volunteer.user)
    return client


def work(project, volunteer, choose=truth, tasks=1000):
    """Answer until nothing is left. Returns the last task answered."""
    task = None
    for _ in range(tasks):
        handed = next_tasks(project, volunteer).tasks
        if not handed:
            break
        task = handed[0]
        answer(project, volunteer, task_id=task.pk, labels=[choose(image) for image in task.image_ids])
    return task


def post(client, project, endpoint, **body):
    return client.post(f"/api/v1/projects/{project.slug}/{endpoint}/", body, content_type="application/json")


def mark(client, project, kind, index=0, on=True):
    """Mark an image of the client's current task."""
    task = post(client, project, "next").json()["task"]["id"]
    return post(client, project, "marks", task=task, index=index, kind=kind, on=on)
