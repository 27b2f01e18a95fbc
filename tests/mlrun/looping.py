"""A small project with a rare class, and volunteers who know the truth."""

import random

from django.core.management.color import no_style
from django.db import connection

from annotate.answers import answer
from annotate.handout import next_tasks
from annotate.models import Image
from annotate.progress import progress_of
from annotate.projects import create_project
from jobs.models import Job
from jobs.running import run
from jobs.services import claim_job
from mlrun.loop.rounds import find_work
from people.models import Volunteer
from tests.mlrun.shapes import add_shapes


class Study:
    def __init__(self, muons=60, others=300, *, grid=(2, 3), slug="rings"):
        random.seed(0)
        if not Image.objects.exists():  # The random share goes by ids, which earlier tests would have moved on.
            sequence = {"table": Image._meta.db_table, "column": "id"}
            connection.ops.execute_sql_flush(connection.ops.sequence_reset_by_name_sql(no_style(), [sequence]))
        kind = "grid" if grid else "tag"
        self.project = create_project(slug, kind=kind, classes=["muon", "non-muon"], votes_needed=1, grid=grid)
        self.volunteer = Volunteer.objects.create(kind=Volunteer.Kind.GUEST)
        self.truth = {}
        self.add({"muon": muons, "non-muon": others})

    def add(self, counts):
        self.truth |= {image.pk: name for image, name in add_shapes(self.project, counts).items()}

    def vote(self, until, *, wrong=()):
        """Answer until so many images are retired, and return the tasks' images."""
        answered = []
        while progress_of(self.project).retired < until:
            (task,) = next_tasks(self.project, self.volunteer).tasks
            labels = ["non-muon" if image in wrong else self.truth[image] for image in task.image_ids]
            answer(self.project, self.volunteer, task_id=task.pk, labels=labels)
            answered.append(task.image_ids)
        return answered

    def muons(self):
        return [image for image, name in self.truth.items() if name == "muon"]

    def lane(self):
        return list(Image.objects.filter(available=True).order_by("rank").values_list("pk", flat=True))


def let_the_workers_work():
    """One scan for work, and the jobs that are queued after it. Returns their results."""
    find_work()
    return [run(claim_job(job.pk)) for job in Job.objects.filter(state=Job.State.QUEUED)]
