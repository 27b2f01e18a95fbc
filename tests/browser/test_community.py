"""Arriving and staying, as a volunteer and staff meet them."""

import json
import re

from playwright.sync_api import expect

from annotate.projects import create_from_preset
from community.guides import guide_of
from people.models import Team, User
from tests.browser.labelling import LabellingPage
from tests.community.cast import client_of, mark, person, pets, work
from tests.support import add_pictures

ALL_LOADED = """selector => {
    const images = [...document.querySelectorAll(selector)];
    return images.length > 0 && images.every((image) => image.naturalWidth > 0);
}"""


def expect_pictures(page, selector):
    page.wait_for_function(ALL_LOADED, arg=selector)


def test_a_guest_gets_from_home_to_a_task_and_is_offered_the_tutorial_once(page, assert_accessible):
    project = create_from_preset("rings", "muon", title="Rings", guests=True)
    add_pictures(project, 40)
    page.goto("/")
    expect_pictures(page, ".cover img")
    assert_accessible(page)
    page.get_by_role("link", name="Rings").click()
    expect(page.get_by_text("These examples are simulated.").first).to_be_visible()
    assert_accessible(page)

    page.get_by_role("link", name="Start labelling").click()
    labelling = LabellingPage(page).ready()
    labelling.press(labelling.cells.first)
    task = labelling.task_id
    labelling.press(page.get_by_role("button", name="New here? Tutorial"))
    expect(page.get_by_text("Step 1 of 4")).to_be_visible()
    assert_accessible(page)
    for _ in range(3):
        page.keyboard.press("Enter")
    expect(page.get_by_text("Step 4 of 4")).to_be_visible()
    labelling.press(labelling.button("Start labelling"))

    assert (labelling.task_id, labelling.shown_classes[0]) == (task, "muon")
    labelling.reload()
    expect(labelling.button("Tutorial")).to_be_visible()


def test_the_field_guide_loads_its_pictures_when_opened_and_its_keys_answer_nothing(page, assert_accessible):
    project = create_from_preset("hits", "credo", guests=True)
    add_pictures(project, 3)
    fetched = []
    page.on("request", lambda request: "/pictures/" in request.url and fetched.append(request.url))
    labelling = LabellingPage(page).open("hits")
    with labelling.moving_on():  # The offer of the tutorial is not in the way.
        labelling.press(labelling.button("spot"))
    assert fetched == []
    task = labelling.task_id

    labelling.press(labelling.button("Field guide"))
    expect_pictures(page, "#field-guide section:first-child img")
    assert_accessible(page)
    page.keyboard.press("1")
    page.keyboard.press("Escape")

    assert labelling.reload().task_id == task
    expect(labelling.button("Tutorial")).to_be_visible()


def test_a_guest_finds_a_starred_image_on_their_page_and_downloads_their_data(page, assert_accessible):
    pets(kind="tag", grid=None, guests=True)
    labelling = LabellingPage(page).open("pets")
    with page.expect_response("**/marks/"):
        labelling.press(labelling.button("Star"))
    with page.expect_response("**/answers/"):
        labelling.press(labelling.button("cat"))

    page.goto("/me/")
    expect(page.get_by_role("row", name=re.compile("^pets 1"))).to_be_visible()
    expect_pictures(page, ".stars img")
    assert_accessible(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download your data").click()
    assert [vote["class"] for vote in json.loads(download.value.path().read_text())["votes"]] == ["cat"]
    page.get_by_role("button", name="Remove star").click()
    expect(page.get_by_text("Star an image while you label")).to_be_visible()


def test_a_volunteer_finds_themselves_and_their_team_on_the_leaderboards(open_page, size, assert_accessible):
    project, one = pets(), person("one")
    for volunteer in (one, person("a-very-long-name-" * 4)):
        work(project, volunteer)
    User.objects.filter(username="one").update(team=Team.objects.create(name="Owls", coordinator=one.user))
    page = open_page(size, user=one.user, color_scheme="dark")

    page.goto("/leaderboards/")
    page.get_by_role("link", name="Overall").click()
    page.get_by_role("combobox", name="Project").select_option("pets")
    page.get_by_role("button", name="Show").click()

    expect(page).to_have_url(re.compile("period=overall&project=pets"))
    expect(page.get_by_role("row", name="1 one You 45")).to_be_visible()
    expect(page.get_by_role("row", name="1 Owls Your team 45")).to_be_visible()
    assert_accessible(page)


def test_staff_write_the_guide_pick_examples_across_pages_and_review_flags(open_page, size, staff, assert_accessible):
    project = pets(images=40)
    mark(client_of(person("one")), project, "broken")
    page = open_page(size, user=staff)

    page.goto("/studio/projects/pets/guide/")
    assert_accessible(page)
    page.get_by_role("link", name="Edit cat").click()
    page.get_by_label("Text").fill("Pointed ears.")
    candidates = page.get_by_role("group", name="Add pictures from the project").get_by_role("checkbox")
    candidates.first.check()
    page.get_by_role("button", name="Save and show more").click()
    expect(page.get_by_text("Page 2 of 2")).to_be_visible()
    candidates.first.check()
    assert_accessible(page)
    page.get_by_role("button", name="Save", exact=True).last.click()
    expect(page.get_by_text("Pointed ears.")).to_be_visible()
    assert len(guide_of(project).classes[0].pictures) == 2

    page.get_by_role("link", name="Flags").click()
    expect(page.get_by_text("1 volunteer")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("button", name="Mark as reviewed").click()
    expect(page.get_by_text("Nothing waits for review.")).to_be_visible()
