import re

import pytest
from django.core.management import CommandError
from django.urls import reverse

from people.accounts import set_email
from people.resets import reset_path
from people.tokens import create_tokens
from tests.people.support import NEW_PASSWORD, make_account, reset_password, signs_in_as
from tests.site import wait_until
from tests.support import crowdcut


@pytest.fixture
def mail_server(settings, mailoutbox):
    settings.CROWDCUT_SENDS_MAIL = True
    settings.ALLOWED_HOSTS = ["*"]
    return mailoutbox


def ask(client, email="volunteer@example.org", host="localhost:8000"):
    return client.post(reverse("account_reset_password"), {"email": email}, headers={"host": host})


def links_in(outbox):
    return re.findall(r"http\S+/key/\S+", wait_until(lambda: outbox, 5)[0].body)


def test_without_a_mail_server_the_page_says_to_ask_staff(client, volunteer):
    assert "does not send e-mail" in ask(client).text


def test_a_mailed_link_sets_a_password_once(client, volunteer, mail_server):
    ask(client, "Volunteer@example.org")
    [link] = links_in(mail_server)

    assert link.startswith("http://localhost:8000/")
    assert reset_password(link) == "volunteer"
    assert (signs_in_as("volunteer"), signs_in_as("volunteer", NEW_PASSWORD)) == ("", "volunteer")
    assert "no longer works" in client.get(link).text


def test_the_reply_does_not_show_whether_an_address_has_an_account(client, volunteer, mail_server):
    unknown, known = ask(client, "nobody@example.org"), ask(client)

    assert (unknown.status_code, unknown.url) == (known.status_code, known.url)
    assert [message.to for message in wait_until(lambda: mail_server, 5)] == [["volunteer@example.org"]]


def test_a_failing_mail_server_shows_only_in_the_log(client, volunteer, mail_server, settings, tmp_path, caplog):
    settings.EMAIL_BACKEND = "django.core.mail.backends.filebased.EmailBackend"
    settings.EMAIL_FILE_PATH = tmp_path / "not-a-folder"
    settings.EMAIL_FILE_PATH.touch()

    assert ask(client).url == reverse("account_reset_password_done")
    wait_until(lambda: "Check EMAIL_URL" in caplog.text, 5)


def test_links_in_mail_never_come_from_a_foreign_host_header(client, volunteer, mail_server, settings):
    assert "does not send e-mail" in ask(client, host="elsewhere.example").text

    settings.SITE_URL = "https://crowdcut.example"
    ask(client, host="elsewhere.example")

    assert links_in(mail_server)[0].startswith("https://crowdcut.example/")
    assert "elsewhere" not in mail_server[0].body


def test_accounts_that_share_an_address_get_one_mail_with_a_link_each(client, volunteer, mail_server):
    make_account("other", email=volunteer.email)

    ask(client)

    assert [reset_password(link) for link in links_in(mail_server)] == ["volunteer", "other"]


def test_one_address_cannot_be_flooded(client, mail_server):
    assert [ask(client).status_code for _ in range(4)] == [302, 302, 302, 429]


def test_a_link_dies_when_the_address_changes(volunteer):
    link = reset_path(volunteer)

    set_email(volunteer, "new@example.org")

    assert reset_password(link) == ""


def test_the_command_gives_a_password_to_an_account_that_had_only_a_token():
    create_tokens(["robot"], staff=True)

    assert reset_password(crowdcut("reset_link", "Robot")["path"]) == "robot"
    with pytest.raises(CommandError, match="No account is named 'nobody'"):
        crowdcut("reset_link", "nobody")
