"""Each journey through accounts and teams, from the links and buttons that people see."""

import re

import pytest
from playwright.sync_api import expect

from annotate.projects import create_from_preset
from people.invitations import first_admin_path
from people.models import Team, User
from people.site import set_sign_up
from tests.browser.labelling import LabellingPage
from tests.people.support import NEW_PASSWORD, PASSWORD, make_account
from tests.site import wait_until
from tests.support import add_pictures, assert_consistent


def press(page, name):
    main = page.get_by_role("main")
    main.get_by_role("button", name=name).or_(main.get_by_role("link", name=name)).first.click()
    page.wait_for_load_state()


def open_menu(page):
    if (button := page.get_by_role("button", name="Menu")).is_visible():
        button.click()
    return page.locator("#site-menu")


def choose(page, name):
    with page.expect_navigation():
        open_menu(page).get_by_text(name, exact=True).click()


def fill(page, fields):
    for label, text in fields.items():
        page.get_by_label(label, exact=True).fill(text)


@pytest.fixture
def arrive(assert_accessible):
    """Returns a check that a page says something, and is accessible."""

    def arrive(page, text):
        expect(page.get_by_role("main")).to_contain_text(text)
        page.wait_for_load_state()
        assert_accessible(page)

    return arrive


def test_the_first_admin_invites_a_volunteer_and_later_resets_their_password(page, open_page, size, arrive):
    page.goto(first_admin_path())
    arrive(page, "Welcome to Crowdcut")
    fill(page, {"User name": "admin", "Password": PASSWORD})
    press(page, "Make the admin account")
    expect(page).to_have_url("/studio/")

    choose(page, "People")
    press(page, "Sign-up and invitations")
    fill(page, {"Name (optional)": "Year 9", "Number of people": "1"})
    press(page, "Make a link")
    press(page, "Copy")
    arrive(page, "Copied")
    link = page.get_by_label("Invitation link").input_value()

    other = open_page(size)
    other.goto("/accounts/signup/")
    arrive(other, "Sign-up is by invitation")
    other.goto(link)
    fill(other, {"User name": "pupil", "Password": "short"})
    press(other, "Sign up")
    arrive(other, "too short")
    fill(other, {"Password": PASSWORD})
    press(other, "Sign up")
    choose(other, "Sign out")
    other.goto(link)
    arrive(other, "This invitation no longer works")

    press(page, "Accounts")
    fill(page, {"Name, e-mail or team": "pup"})
    press(page, "Search")
    arrive(page, "1 account")
    press(page, "Reset link")
    other.goto(page.get_by_label("Reset link").input_value())
    arrive(other, "It is for the account pupil")
    fill(other, {"New password": NEW_PASSWORD, "New password again": NEW_PASSWORD})
    press(other, "Save and sign in")
    expect(other.get_by_role("main")).to_contain_text("You are signed in as pupil")


def test_a_volunteer_resets_by_mail_looks_after_their_account_and_deletes_it(page, arrive, settings, mailoutbox):
    settings.CROWDCUT_SENDS_MAIL = True
    make_account("volunteer", email="volunteer@example.org")
    page.goto("/accounts/")
    arrive(page, "Sign in")
    press(page, "Forgot your password?")
    fill(page, {"E-mail": "volunteer@example.org"})
    press(page, "Send the link")
    page.goto(re.search(r"http\S+/key/\S+", wait_until(lambda: mailoutbox)[0].body)[0])
    fill(page, {"New password": NEW_PASSWORD, "New password again": NEW_PASSWORD})
    press(page, "Save and sign in")

    choose(page, "Account")
    press(page, "Change password")
    fill(page, {"Current password": NEW_PASSWORD, "New password": PASSWORD, "New password again": PASSWORD})
    press(page, "Change the password")
    press(page, "Change e-mail")
    fill(page, {"E-mail": "new@example.org", "Your password": PASSWORD})
    press(page, "Save")
    press(page, "Make a token")
    fill(page, {"What is it for?": "notebook", "Your password": PASSWORD})
    press(page, "Make the token")
    expect(page.get_by_label("Your token")).to_have_value(re.compile("[0-9a-f]{40}"))
    press(page, "Done")
    arrive(page, "new@example.org")
    press(page, "Revoke notebook")

    press(page, "Delete your account")
    arrive(page, "cannot be undone")
    fill(page, {"Type your user name to confirm": "volunteer", "Your password": PASSWORD})
    press(page, "Delete my account")
    expect(page.get_by_role("main")).to_contain_text("Your account is deleted")
    assert not User.objects.exists()


def test_guests_share_a_device_and_their_votes_follow_them_into_accounts(page, assert_accessible):
    project = create_from_preset("hits", "credo", guests=True)
    [image] = add_pictures(project, 1)
    make_account("regular")

    def vote():
        LabellingPage(page).open("hits")
        page.locator("#classes button").first.click()
        expect(page.get_by_role("heading", name="Nothing is left to label")).to_be_visible()

    vote()
    expect(open_menu(page)).to_contain_text("You are a guest")
    assert_accessible(page)
    page.keyboard.press("Escape")
    choose(page, "Next person")
    expect(page).to_have_url("/projects/hits/")

    vote()
    choose(page, "Sign in to keep your votes")
    fill(page, {"User name or e-mail": "regular", "Password": PASSWORD})
    press(page, "Sign in")
    expect(page).to_have_url("/projects/hits/label/")
    choose(page, "Next person")

    set_sign_up(is_open=True)
    vote()
    choose(page, "Sign up to keep your votes")
    fill(page, {"User name": "newcomer", "Password": PASSWORD})
    press(page, "Sign up")
    expect(page.get_by_role("heading", name="Nothing is left to label")).to_be_visible()

    voters = image.votes.order_by("pk").values_list("volunteer__user__username", flat=True)
    assert list(voters) == [None, "regular", "newcomer"]
    assert_consistent(project)


def test_a_teacher_starts_a_team_and_hands_it_to_a_newcomer(open_page, size, arrive):
    teacher = open_page(size, user=make_account("teacher", is_staff=True))
    teacher.goto("/accounts/")
    choose(teacher, "Team")
    fill(teacher, {"Team name": "<b>Year 9</b>"})
    press(teacher, "Start the team")

    pupil = open_page(size)
    pupil.goto(teacher.get_by_label("Join link").input_value())
    arrive(pupil, "Join <b>Year 9</b>")
    press(pupil, "Sign up to join")
    fill(pupil, {"User name": "pupil", "Password": PASSWORD})
    press(pupil, "Sign up")
    press(pupil, "Join as pupil")
    expect(pupil.get_by_role("main")).to_contain_text("2 members")

    press(teacher, "Rename")
    fill(teacher, {"Team name": "Year 10"})
    press(teacher, "Rename")
    arrive(teacher, "2 members")
    press(teacher, "Manage pupil")
    press(teacher, "Make coordinator")
    press(teacher, "Leave the team")
    arrive(teacher, "Leave Year 10?")
    press(teacher, "Leave the team")
    expect(teacher.get_by_role("main")).to_contain_text("You have left Year 10")

    pupil.reload()
    press(pupil, "Close the team")
    press(pupil, "Close the team")
    expect(pupil.get_by_role("main")).to_contain_text("Year 10 is closed")
    assert not Team.objects.exists()
