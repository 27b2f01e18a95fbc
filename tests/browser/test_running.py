"""Running a project from the browser."""

import re

from playwright.sync_api import expect

from annotate.models import Project
from annotate.projects import create_from_preset
from jobs.running import Claim
from jobs.services import as_claimed, claim_job, create_job, end_job
from tests.browser.labelling import LabellingPage
from tests.studio.running import give_tallies, studio
from tests.support import add_pictures
from tests.voting import Voter


def open_tab(page, name):
    page.get_by_role("navigation", name="Project").get_by_role("link", name=name, exact=True).click()
    expect(page.locator(".studio-tabs [aria-current]")).to_have_text(name)
    expect(page.locator(".studio-tabs [aria-current]")).to_be_in_viewport(ratio=0.9)


def test_an_admin_creates_previews_and_launches_a_project(open_page, size, staff, assert_accessible):
    page = open_page(size, user=staff)
    page.goto("/studio/")
    page.get_by_role("link", name="New project").click()
    page.get_by_label("Title", exact=True).fill("Pets")
    page.get_by_label("Classes", exact=True).fill("cat\ndog\nbird")
    assert_accessible(page)
    page.get_by_role("button", name="Create the project").click()
    expect(page.get_by_role("button", name="Launch")).to_be_disabled()

    project = Project.objects.get()
    add_pictures(project, 3)
    page.reload()
    assert_accessible(page)
    page.get_by_role("link", name="Preview").click()
    labelling = LabellingPage(page).ready()
    page.keyboard.press("Escape")  # Closes the tutorial.
    first = labelling.task_id
    labelling.answer("cat")
    labelling.wait_until_sent()
    labelling.undo()
    assert labelling.task_id == first
    labelling.wait_until_sent()
    assert not project.votes.exists()

    page.get_by_role("link", name="Preview: nothing is saved").click()
    page.get_by_role("button", name="Launch").click()
    expect(page.get_by_role("status")).to_contain_text("The project is live")

    open_tab(page, "Settings")
    page.get_by_label("Private").check()
    assert_accessible(page)
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="Classes and groups").click()
    page.get_by_label("Class 3").fill("parrot")
    assert_accessible(page)
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="Managers and members").click()
    page.get_by_label("New member’s account name").fill("staff")
    page.get_by_role("button", name="Add member").click()
    page.get_by_role("button", name="Make a link").click()
    expect(page.get_by_label("Invitation link")).to_have_value(re.compile("/invitations/"))
    assert_accessible(page)
    project.refresh_from_db()
    assert (project.private, project.classes, project.guests) == (True, ["cat", "dog", "parrot"], False)


def test_staff_follow_the_votes_look_at_an_image_and_watch_a_job(open_page, size, staff, assert_accessible, tmp_path):
    project = create_from_preset("rings", "muon")
    add_pictures(project, 20)
    Voter(project, "volunteer").answer_all("muon")
    give_tallies(project, tmp_path, [(9, 0), (4, 5), (0, 9), (1, 8)])
    page = open_page(size, user=staff)
    page.goto(studio(project))
    expect(page.get_by_role("row", name=re.compile("^Undecided"))).to_contain_text("25")
    assert_accessible(page)

    open_tab(page, "Images")
    page.get_by_text("Filters", exact=True).click()
    page.get_by_label("Votes for").select_option("muon")
    page.get_by_label("To %").fill("50")
    page.get_by_role("button", name="Show images").click()
    expect(page.locator(".thumbnails a")).to_have_text(["1.png", "2.png", "3.png"])
    assert_accessible(page)
    page.get_by_role("link", name="2.png").click()
    page.get_by_role("button", name="Archive").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Archived")
    assert_accessible(page)

    job = create_job("tests", {}, title="Import images", scope=project.scope, background=True)
    open_tab(page, "Jobs")
    row = page.locator(f"#job-{job.pk}")
    expect(row).to_contain_text("No worker is running")
    assert_accessible(page)
    row.get_by_role("button", name="Cancel").click()
    row.get_by_role("button", name="Try again").click()
    row.get_by_role("button", name="Cancel").focus()
    job = claim_job(job.pk)
    Claim(job).report("Importing images", 5, 20)
    expect(row).to_contain_text("Importing images: 5 of 20", timeout=20_000)
    end_job(as_claimed(job), "done", result={"added": 20})
    expect(row).to_contain_text("Images added: 20.", timeout=20_000)
    expect(row).to_be_focused()
