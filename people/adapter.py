from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.http import HttpRequest
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext_lazy as _

from people.admission import admit, may_sign_up
from people.models import User


class AccountAdapter(DefaultAccountAdapter):
    """Fits django-allauth to Crowdcut's rules and words."""

    error_messages = DefaultAccountAdapter.error_messages | {
        "username_password_mismatch": _("That user name and password do not match."),
        "email_password_mismatch": _("That address and password do not match. You can also try your user name."),
        "username_taken": _("Someone has this user name. Choose another."),
        "too_many_login_attempts": _("Too many wrong passwords. Wait five minutes, then try again."),
        "enter_current_password": _("That is not your password."),
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return may_sign_up(request)

    def save_user(self, request: HttpRequest, user: User, form: Any, commit: bool = True) -> User:
        super().save_user(request, user, form, commit=False)  # Hashing is slow, so it comes before the lock.
        admit(request, user)
        return user

    def is_safe_url(self, url: str) -> bool:
        return url_has_allowed_host_and_scheme(url, allowed_hosts={self.request.get_host()})

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return reverse("account")
