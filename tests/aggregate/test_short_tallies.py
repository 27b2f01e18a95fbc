"""Labels and figures where images retire before they have all their votes."""

import pytest
from django.core.management import CommandError

from aggregate.balance import balance_of
from aggregate.cutoffs import cutoff_rule
from aggregate.exports import label_rows, rule_rows
from annotate.projects import create_project
from annotate.retirement import protected_cutoff
from annotate.votes_needed import change_votes_needed
from files.errors import ConflictError
from tests.support import crowdcut, write


@pytest.fixture
def adaptive(db, tmp_path):
    def adaptive(tallies, *, slug="early", classes=("a", "b"), votes=10):
        project = create_project(slug, kind="tag", classes=classes, votes_needed=votes, retirement="adaptive")
        rows = [f"{a}-{b}-{number},{a},{b}" for number, (a, b) in enumerate(tallies)]
        text = "\n".join(["image,a,b", *rows])
        crowdcut("import_votes", slug, write(tmp_path / "votes.csv", text), "--create-missing")
        return project

    return adaptive


def labels(project, *options):
    result = crowdcut("make_labels", project.slug, "made", *options)
    return {image: label for image, label, _ in label_rows(project.label_sets.get()).rows}, result["description"]


def test_no_image_gets_a_class_that_nobody_chose_and_an_unprotected_cutoff_is_pointed_out(adaptive):
    project = adaptive([(4, 6)] * 200 + [(0, 3)] * 5)

    found, description = labels(project, "--cutoffs", "20,0", "--min-votes", 1)

    assert {image[:3] for image, label in found.items() if label == "a"} == {"4-6"}
    assert "whether a reaches 20 %" in description


@pytest.mark.parametrize("classes", [("a", "b"), ("b", "a")])
def test_completing_breaks_no_tie(adaptive, classes):
    project = adaptive([(2, 2), (3, 0), (0, 3)], classes=classes, votes=5)

    assert labels(project, "--agree", "a=60,b=60", "--min-votes", 1)[0] == {"3-0-1": "a", "0-3-2": "b"}


def test_agreement_is_that_of_the_votes_that_were_cast(adaptive):
    project = adaptive([(4, 0), (0, 4)] * 20)

    assert balance_of(project).alpha == 1


def test_no_labels_are_frozen_or_exported_while_a_recount_waits(adaptive):
    project = adaptive([(4, 0), (0, 4)])
    change_votes_needed(project, 20)

    with pytest.raises(CommandError, match="is unfinished"):
        labels(project, "--cutoffs", "60,40")
    with pytest.raises(ConflictError, match="is unfinished"):
        rule_rows(cutoff_rule(project, 60, 40))


def test_a_grid_protects_its_first_class_by_default(db):
    project = create_project("grid", kind="grid", classes=["a", "b"], votes_needed=10, retirement="adaptive")

    assert protected_cutoff(project) == {"a": 20}
