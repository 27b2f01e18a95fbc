"""The people page, for admins."""

from functools import wraps
from typing import Any

from allauth.account.utils import get_next_redirect_url
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import Count, Q
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from people import accounts, invitations, site
from people.forms import InvitationForm
from people.models import Invitation, User
from people.resets import reset_path
from people.views.common import View, account_page, page_of, posted, reporting


def admin_page(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest, user: User, **kwargs: Any) -> HttpResponseBase:
        if not user.is_staff:
            raise PermissionDenied
        return view(request, **kwargs)

    return account_page(guarded)


@admin_page
def account_list(request: HttpRequest) -> HttpResponse:
    query = request.GET.get("q", "").replace("\0", "").strip()[:254]
    found = User.objects.filter(
        Q(username__icontains=query) | Q(email__icontains=query) | Q(team__name__icontains=query)
    )
    page = page_of(request, found.select_related("team").order_by("-is_staff", Lower("username")))
    return render(request, "people/accounts.html", {"page": page, "query": query})


@admin_page
def invitation_list(request: HttpRequest) -> HttpResponse:
    form = InvitationForm(posted(request))
    if form.is_valid():
        with reporting(request, _("The link is ready. Copy it and send it to those whom you invite.")):
            invitations.create_invitation(**form.cleaned_data)
        return redirect("people-invitations")
    usable = invitations.usable_invitations().annotate(accepted=Count("accepted_by")).order_by("-pk")
    context = {"form": form, "invitations": usable, "is_open": site.sign_up_is_open()}
    return render(request, "people/invitations.html", context)


@require_POST
@admin_page
def revoke_invitation(request: HttpRequest, invitation_id: int) -> HttpResponse:
    invitations.revoke_invitation(get_object_or_404(Invitation, pk=invitation_id))
    messages.success(request, _("The link is revoked. Accounts that were made with it stay."))
    return redirect("people-invitations")


@require_POST
@admin_page
def set_sign_up(request: HttpRequest) -> HttpResponse:
    is_open = request.POST.get("open") == "yes"
    site.set_sign_up(is_open=is_open)
    messages.success(request, _("Anyone can now sign up.") if is_open else _("Sign-up now takes an invitation."))
    return redirect("people-invitations")


@require_POST
@admin_page
def set_admin(request: HttpRequest, user_id: int) -> HttpResponse:
    account, is_admin = get_object_or_404(User, pk=user_id), request.POST.get("admin") == "yes"
    done = _("%(name)s is now an admin.") if is_admin else _("%(name)s is no longer an admin.")
    with reporting(request, done % {"name": account}):
        accounts.set_admin(account, is_admin=is_admin)
    if account == request.user and not User.objects.get(pk=user_id).is_staff:
        return redirect("home")
    return redirect(get_next_redirect_url(request) or "people")


@require_POST
@admin_page
def reset_link(request: HttpRequest, user_id: int) -> HttpResponse:
    account = get_object_or_404(User, pk=user_id)
    return render(request, "people/reset_link.html", {"account": account, "path": reset_path(account)})
