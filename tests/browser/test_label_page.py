"""Gold's feedback, the ends of the work, and what the page weighs and how it fits."""

import gzip
import math
from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from annotate import gold
from annotate.models import GoldAnswer, Task
from tests.browser.labelling import LabellingPage, grid_project, start_labelling, tag_project

BUDGET_BYTES = 40_000
WINDOWS = {"desktop": [(1280, 600), (1920, 1000)], "phone": [(360, 640), (740, 360)]}
OUTSIDE_THE_WINDOW = """(elements) => elements.filter((element) => {
    const box = element.getBoundingClientRect();
    return box.top < 0 || box.left < 0 || box.bottom > innerHeight || box.right > innerWidth;
}).map((element) => element.outerHTML)"""


@pytest.fixture
def make_gold(monkeypatch):
    """Returns a function that makes three images gold of the first class, and puts gold in every task."""
    monkeypatch.setattr(gold, "SCHEDULE", ((math.inf, 1),))
    return lambda project: gold.set_gold(project, {image.pk: [0] for image in project.images.all()[:3]})


def test_feedback_on_a_grid_shows_its_gold_and_moves_nothing(open_page, size, make_gold, assert_accessible):
    project = grid_project(80)
    make_gold(project)
    labelling = start_labelling(open_page, size, project)
    page = labelling.page
    landmarks = [labelling.cells.first, page.locator("#send")]
    places = [landmark.bounding_box() for landmark in landmarks]
    labelling.mark(min(Task.objects.get(pk=labelling.task_id).gold)[0])

    labelling.answer_by_key("Enter")

    expect(labelling.feedback.get_by_role("listitem").first).to_have_text("✗ It was muon You said: non-muon")
    expect(labelling.feedback.locator("canvas").first).to_be_in_viewport()
    labelling.expect_announced("Known pictures: 1 of 3 right")
    assert [landmark.bounding_box() for landmark in landmarks] == places
    expect(page.locator(".cell:focus")).to_have_count(1)
    assert_accessible(page)
    labelling.press(labelling.page.get_by_role("button", name="Review"))
    expect(page.get_by_role("dialog").locator("canvas")).to_have_count(3)


def test_an_answer_to_a_gold_picture_stands(open_page, size, make_gold):
    project = tag_project(6)
    make_gold(project)
    labelling = start_labelling(open_page, size, project)
    page = labelling.page

    labelling.answer("spot")
    expect(labelling.feedback).to_contain_text("✓ It was spot")
    expect(labelling.button("Undo")).to_be_disabled()

    # Nor can it be taken back in the moment before its feedback comes.
    held = []
    page.route("**/answers/", lambda route: held.append(route), times=1)
    labelling.answer("worm")
    labelling.undo()
    with labelling.moving_on():
        held[0].continue_()
    expect(page.locator("#remark")).to_contain_text("your answer stands")
    assert list(GoldAnswer.objects.order_by("pk").values_list("correct", flat=True)) == [True, False]


def test_the_page_waits_for_pictures_that_others_hold_and_then_offers_another_project(
    open_page, size, assert_accessible
):
    other = grid_project(2)
    project = tag_project(1, votes_needed=1)
    start_labelling(open_page, size, project, "slow").page.close()
    Task.objects.update(expires_at=timezone.now() + timedelta(minutes=1))
    page = start_labelling(open_page, size, project).page
    page.clock.install()
    labelling = LabellingPage(page).reload()
    expect(page.get_by_role("heading", name="Others are looking")).to_be_focused()

    Task.objects.update(expires_at=timezone.now())
    page.clock.fast_forward(15_000)
    labelling.answer("spot")

    expect(page.get_by_role("heading", name="Nothing is left")).to_be_focused()
    assert_accessible(page)
    labelling.undo()
    labelling.answer("worm")
    labelling.press(page.get_by_role("link", name=f"Help with {other.title}"))
    expect(labelling.cells).to_have_count(2)


@pytest.mark.parametrize("make_project", [grid_project, tag_project])
def test_the_task_and_its_controls_fit_the_window_and_are_accessible_in_light_and_dark(
    open_page, size, make_project, assert_accessible
):
    labelling = start_labelling(open_page, size, make_project(36))
    page = labelling.page
    if make_project is grid_project:
        labelling.mark(0)

    for (width, height), scheme in zip(WINDOWS[size], ("light", "dark"), strict=True):
        page.set_viewport_size({"width": width, "height": height})
        page.emulate_media(color_scheme=scheme)
        assert page.locator("#label :is(button, input, .cell, #frame)").evaluate_all(OUTSIDE_THE_WINDOW) == []
        assert page.evaluate("document.documentElement.scrollHeight") <= height
        assert_accessible(page)


@pytest.mark.parametrize("make_project", [grid_project, tag_project])
def test_the_page_is_small_and_names_all_that_it_loads_from_its_own_host(open_page, live_server, make_project):
    project = make_project(2, guests=True)
    page, responses = open_page(), []
    page.on("response", lambda response: responses.append(response))

    LabellingPage(page).open(project.slug)

    assert "'unsafe" not in responses[0].headers["content-security-policy"]
    assert [response.url for response in responses if not response.url.startswith(live_server.url)] == []
    code = [response for response in responses if response.url.endswith((".js", ".css"))]
    assert 0 < sum(len(gzip.compress(response.body())) for response in code) <= BUDGET_BYTES
    # A module that the page does not name is found only once its importer has arrived.
    named = page.locator("link, script").evaluate_all("(tags) => tags.map((tag) => tag.href || tag.src)")
    assert {response.url for response in code} <= set(named)
