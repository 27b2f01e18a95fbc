"""One project's export, imported into another."""

import pytest

from aggregate.skills import current_survey
from aggregate.volunteers import find_skills
from annotate.deleting import start_deletion
from annotate.models import Project
from jobs.running import run
from tests.support import add_pictures, crowdcut, write
from tests.voting import Voter


@pytest.fixture
def copy(credo_project, tmp_path):
    add_pictures(credo_project, 1)
    Voter(credo_project, "a-real-name").answer_all("spot")
    crowdcut("import_votes", "hits", write(tmp_path / "in.csv", "image,volunteer,label\n0,w1,worm\n"))
    crowdcut("export", "hits", "votes", "-o", tmp_path / "out.csv")
    crowdcut("import_votes", "copy", tmp_path / "out.csv", "--create-missing")
    return Project.objects.get(slug="copy")


def test_the_original_can_be_deleted_and_the_copy_keeps_its_votes(credo_project, copy):
    run(start_deletion(credo_project, confirmation="hits", background=False))

    assert (Project.objects.get(), copy.votes.count()) == (copy, 2)


def test_importing_a_pseudonym_does_not_reveal_its_account(credo_project, copy):
    def names(project):
        current_survey(project)
        return {skill.name for skill in find_skills(project)}

    assert "a-real-name" in names(credo_project)
    assert (len(names(copy)), "a-real-name" in names(copy)) == (2, False)
