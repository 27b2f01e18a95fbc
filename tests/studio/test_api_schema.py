"""The schema, and requests that Schemathesis makes up from it. CROWDCUT_TEST_EXAMPLES sets how many of each."""

import os

import pytest
import schemathesis
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from aggregate.experts import draw_expert_sample
from aggregate.label_sets import find_label_set
from annotate.projects import create_project
from mlrun.services import start_training
from people.tokens import create_tokens
from tests.support import add_pictures, crowdcut, write

CHECKS = [not_a_server_error, status_code_conformance, response_schema_conformance]


def test_the_schema_is_valid_and_draws_no_warning(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yaml")

    assert "/api/v1/projects/{slug}/votes.{extension}" in (tmp_path / "schema.yaml").read_text()


@pytest.fixture
def known(transactional_db, tmp_path):
    """A project with one of everything. Made-up addresses alone would get no further than a 404."""
    project = create_project("pets", kind="tag", classes=["cat", "dog"], votes_needed=1)
    images = add_pictures(project, 12)
    votes = "".join(f"{number},someone,{project.classes[number % 2]}\n" for number in range(10))
    crowdcut("import_votes", "pets", write(tmp_path / "votes.csv", f"image,volunteer,label\n{votes}"))
    crowdcut("make_labels", "pets", "crowd", "--cutoffs", "100,0")
    run = start_training(find_label_set(project, "crowd"))
    sample = draw_expert_sample(project, "expert", images=5)
    ids = {"image_id": images[0].pk, "run_id": run.pk, "job_id": run.job_id, "sample_id": sample.pk}
    return {"slug": "pets", "name": "crowd", "token_id": 0, **ids}


def test_made_up_requests_meet_no_server_error_and_get_replies_that_fit_the_schema(known):
    schema = schemathesis.openapi.from_wsgi("/api/v1/schema/", get_wsgi_application())
    headers = {"Authorization": f"Token {create_tokens(['admin'], staff=True)['admin']}"}
    statuses = set()

    for result in schema.get_all_operations():
        operation = result.ok()

        @given(st.one_of(operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode))
        @settings(
            max_examples=int(os.environ.get("CROWDCUT_TEST_EXAMPLES", 5)),
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        def ask(case):
            case.path_parameters = {name: known.get(name, made_up) for name, made_up in case.path_parameters.items()}
            statuses.add(case.call_and_validate(headers=headers, checks=CHECKS).status_code)

        ask()

    assert statuses >= {200, 201, 400, 404, 409}
