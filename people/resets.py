"""Links that set a new password, and the mail that carries them."""

import logging
from concurrent.futures import ThreadPoolExecutor

from allauth.account.forms import default_token_generator
from allauth.account.utils import user_pk_to_url_str
from django.conf import settings
from django.core.mail import EmailMessage
from django.http import HttpRequest
from django.http.request import split_domain_port
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.translation import gettext as _

from people.models import User

logger = logging.getLogger(__name__)
LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "[::1]")

# The page does not wait for the mail server, whose delay or failure would show that an address has an account.
_sender = ThreadPoolExecutor(max_workers=2, thread_name_prefix="mail")


def reset_path(user: User) -> str:
    """It works for three days, or until the account's next sign-in."""
    key = default_token_generator.make_token(user)
    return reverse("account_reset_password_from_key", args=[user_pk_to_url_str(user), key])


def mail_origin(request: HttpRequest) -> str | None:
    """What links in mail start with, or None where no mail can be sent.

    Whoever asks for a reset writes the Host header, and could have the owner's link lead to a site of theirs.
    """
    if not settings.CROWDCUT_SENDS_MAIL:
        return None
    if settings.SITE_URL:
        return settings.SITE_URL
    host = request.get_host()
    return f"{request.scheme}://{host}" if split_domain_port(host)[0] in LOOPBACK_HOSTS else None


def mail_reset_links(email: str, *, origin: str) -> None:
    """Send one mail that names each account with this address, since anyone may have typed it for theirs."""
    users = User.objects.filter(email=email.lower(), is_active=True).order_by("pk")
    if links := [(user.username, origin + reset_path(user)) for user in users]:
        body = render_to_string("people/reset_mail.txt", {"links": links, "origin": origin})
        _sender.submit(_send, EmailMessage(_("Choose a new Crowdcut password"), body.strip(), to=[email.lower()]))


def _send(message: EmailMessage) -> None:
    try:
        message.send()
    except Exception as error:  # Nobody waits for this thread, so the log is the only place to say it.
        logger.error("A password reset mail was not sent (%s). Check EMAIL_URL.", error)
