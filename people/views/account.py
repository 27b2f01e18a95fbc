"""A person's own account."""

from django.contrib import messages
from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from people.accounts import delete_account, is_last_admin, set_email
from people.forms import DeleteAccountForm, EmailForm, TokenForm
from people.models import User
from people.tokens import issue_own_token
from people.views.common import account_page, posted, refusals_on


@account_page
def overview(request: HttpRequest, user: User) -> HttpResponse:
    return render(request, "people/account.html", {"tokens": user.tokens.order_by("pk")})


@account_page
def change_email(request: HttpRequest, user: User) -> HttpResponse:
    form = EmailForm(request, posted(request), initial={"email": user.email})
    if form.is_valid():
        set_email(user, form.cleaned_data["email"])
        messages.success(request, _("Your address is saved.") if user.email else _("Your address is removed."))
        return redirect("account")
    return render(request, "people/email.html", {"form": form})


@account_page
def new_token(request: HttpRequest, user: User) -> HttpResponse:
    form, key = TokenForm(request, posted(request)), None
    if form.is_valid():
        with refusals_on(form):
            key = issue_own_token(user, name=form.cleaned_data["name"])
    return render(request, "people/token.html", {"form": form, "key": key})


@require_POST
@account_page
def revoke_token(request: HttpRequest, user: User, token_id: int) -> HttpResponse:
    get_object_or_404(user.tokens, pk=token_id).delete()
    messages.success(request, _("The token is revoked."))
    return redirect("account")


@account_page
def delete(request: HttpRequest, user: User) -> HttpResponse:
    form = DeleteAccountForm(request, posted(request))
    if form.is_valid():
        with refusals_on(form):
            delete_account(user)
            logout(request)
            messages.success(request, _("Your account is deleted. Thank you for your help."))
            return redirect("home")
    return render(request, "people/delete.html", {"form": form, "last_admin": is_last_admin(user)})
