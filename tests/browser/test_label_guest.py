from playwright.sync_api import expect

from annotate.models import Project
from people.models import User
from tests.browser.labelling import LabellingPage, tag_project


def test_what_a_guest_could_not_send_is_sent_once_they_have_signed_in(page):
    project = tag_project(4, guests=True)
    user = User.objects.create_user("volunteer", password="a long passphrase")
    labelling = LabellingPage(page).open("hits")
    page.route("**/answers/", lambda route: route.abort())
    labelling.answer("spot")
    expect(labelling.trouble).to_be_visible()

    page.goto("/accounts/login/?next=/projects/hits/label/")
    page.unroute("**/answers/")
    page.locator("[name=login]").fill("volunteer")
    page.locator("[name=password]").fill("a long passphrase")
    page.keyboard.press("Enter")
    page.wait_for_url("/projects/hits/label/")

    labelling.ready().wait_until_sent()
    assert list(project.votes.values_list("volunteer__user", "label")) == [(user.pk, 0)]


def test_a_project_that_is_paused_meanwhile_says_so(page):
    tag_project(9, guests=True)
    labelling = LabellingPage(page).open("hits")
    Project.objects.update(status="paused")

    while labelling.state == "task":
        labelling.answer("spot")

    expect(page.get_by_role("heading", name="This project is not taking votes now")).to_be_visible()
