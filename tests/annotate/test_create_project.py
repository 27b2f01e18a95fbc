import pytest
from django.core.management import CommandError

from annotate.models import Project
from tests.support import crowdcut


def test_the_presets_are_the_papers_projects(db):
    crowdcut("create_project", "rings", "--preset", "muon", "--guests")
    crowdcut("create_project", "hits", "--preset", "credo")

    rings, hits = Project.objects.order_by("pk")
    assert (rings.task_size, rings.classes, rings.votes_needed, rings.guests) == (36, ["muon", "non-muon"], 10, True)
    assert (hits.task_size, hits.groups, hits.votes_needed, hits.guests) == (1, {"signal": [0, 1, 2]}, 5, False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--preset moon", "Use one of: muon, credo"),
        ("--task tag --votes 3", "Give --preset, or all of"),
        ("--task grid --classes a,b,c --votes 3", "A grid project has two classes"),
        ("--task tag --classes a,A --votes 3", "names two classes"),
        ("--task tag --classes a,,b --votes 3", "needs 1 to 200 characters"),
        ("--task tag --classes a,abstain --votes 3", "names a column"),
        ("--task tag --classes a,b --votes 0", "1 to 1000 votes"),
        ("--task tag --classes a,b --votes 3 --group g=a,c", "'c' is not a class"),
        ("--task tag --classes a,b --votes 3 --grid 3x3", "Only a grid project"),
    ],
)
def test_a_project_that_cannot_work_is_refused(db, options, message):
    with pytest.raises(CommandError, match=message):
        crowdcut("create_project", "new", *options.split())

    assert not Project.objects.exists()


def test_a_slug_is_taken_once(muon_project):
    with pytest.raises(CommandError, match="exists already"):
        crowdcut("create_project", "rings", "--preset", "credo")
