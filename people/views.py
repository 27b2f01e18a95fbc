from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from people.invitations import SESSION_KEY, usable_invitations


def follow_invitation(request: HttpRequest, key: str) -> HttpResponse:
    request.session[SESSION_KEY] = get_object_or_404(usable_invitations(), key=key).key
    return redirect("account_signup")
