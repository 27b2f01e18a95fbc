import pytest

from annotate.projects import create_project
from tests.support import add_pictures


@pytest.fixture
def make_project(db):
    def make_project(images, *, votes=2, grid=None, slug="pets", **fields):
        kind = "grid" if grid else "tag"
        project = create_project(slug, kind=kind, classes=["cat", "dog"], votes_needed=votes, grid=grid, **fields)
        add_pictures(project, images)
        return project

    return make_project
