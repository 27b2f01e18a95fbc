from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

from jobs.database import write_transaction
from people.invitations import invitation_of, use_invitation
from people.models import User


class AccountAdapter(DefaultAccountAdapter):
    """Sign-up takes an invitation."""

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return invitation_of(request) is not None

    def save_user(self, request: HttpRequest, user: User, form: Any, commit: bool = True) -> User:
        super().save_user(request, user, form, commit=False)  # Hashing is slow, so it comes before the lock.
        with write_transaction():
            invitation = invitation_of(request)
            if invitation is None or not use_invitation(invitation):
                raise PermissionDenied
            user.is_staff = invitation.makes_admin
            user.save()
        return user
