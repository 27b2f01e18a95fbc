"""What the tests of running a project share."""

from django.test import Client

from annotate.members import add_person
from annotate.models import Project
from jobs import running
from jobs.models import Job
from jobs.services import claim_job
from people.models import User
from tests.support import crowdcut, write


def studio(project, path=""):
    return f"/studio/projects/{project.slug}/{path}"


def fresh(project):
    return Project.objects.get(pk=project.pk)


def signed_in(name, *, manages=None):
    client = Client()
    client.force_login(User.objects.create_user(name))
    if manages:
        add_person(manages, "managers", name)
    return client


def work_off_jobs():
    while job := Job.objects.filter(state=Job.State.QUEUED).order_by("pk").first():
        running.run(claim_job(job.pk))


def give_tallies(project, folder, tallies):
    """Give the images 0.png, 1.png, … their votes per class."""
    rows = [f"{image}.png,{','.join(map(str, counts))}" for image, counts in enumerate(tallies)]
    table = write(folder / "tallies.csv", "\n".join([f"image,{','.join(project.classes)}", *rows]))
    crowdcut("import_votes", project.slug, table, "--create-missing")
