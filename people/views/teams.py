from functools import wraps
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from people import teams
from people.admission import TEAM_SESSION_KEY
from people.forms import TeamForm
from people.models import Team, User
from people.views.common import View, account_page, page_of, posted, refusals_on, reporting


def coordinator_page(view: View) -> View:
    """Turn `view(request, team, ...)` into a view for the team's coordinator and for admins."""

    @wraps(view)
    def guarded(request: HttpRequest, user: User, team_id: int, **kwargs: Any) -> HttpResponseBase:
        team = get_object_or_404(Team, pk=team_id)
        if not teams.may_manage(user, team):
            raise PermissionDenied
        return view(request, team, **kwargs)

    return account_page(guarded)


@account_page
def own_team(request: HttpRequest, user: User) -> HttpResponse:
    if user.team:
        return redirect(user.team)
    form = TeamForm(posted(request))
    if form.is_valid():
        with refusals_on(form, "name"):
            team = teams.create_team(form.cleaned_data["name"], coordinator=user)
            messages.success(request, _("Your team is ready. Send its join link to the others."))
            return redirect(team)
    return render(request, "people/team_new.html", {"form": form})


@account_page
def team_page(request: HttpRequest, user: User, team_id: int) -> HttpResponse:
    team = get_object_or_404(Team.objects.select_related("coordinator"), pk=team_id)
    context = {"team": team, "page": page_of(request, teams.members_of(team)), "manages": teams.may_manage(user, team)}
    return render(request, "people/team.html", context)


@never_cache
def join(request: HttpRequest, key: str) -> HttpResponse:
    team = Team.objects.filter(join_key=key).select_related("coordinator").first()
    if team is None:
        return render(request, "people/team_gone.html", status=410)
    if not isinstance(request.user, User):
        request.session[TEAM_SESSION_KEY] = key
    elif request.user.team_id == team.pk:
        return redirect(team)
    elif request.method == "POST":
        with reporting(request, _("Welcome to %(team)s.") % {"team": team}):
            teams.join_team(request.user, team)
        return redirect("my-team")
    return render(request, "people/team_join.html", {"team": team})


@account_page
def leave(request: HttpRequest, user: User) -> HttpResponse:
    if user.team is None:
        return redirect("my-team")
    if request.method == "POST":
        with reporting(request, _("You have left %(team)s.") % {"team": user.team}):
            teams.leave_team(user)
        return redirect("my-team")
    successor = teams.members_of(user.team).exclude(pk=user.pk).first()
    return render(request, "people/team_leave.html", {"team": user.team, "successor": successor})


@coordinator_page
def rename(request: HttpRequest, team: Team) -> HttpResponse:
    form = TeamForm(posted(request), initial={"name": team.name})
    if form.is_valid():
        with refusals_on(form, "name"):
            teams.rename_team(team, form.cleaned_data["name"])
            messages.success(request, _("The team is renamed."))
            return redirect(team)
    return render(request, "people/team_rename.html", {"team": team, "form": form})


@require_POST
@coordinator_page
def renew_link(request: HttpRequest, team: Team) -> HttpResponse:
    with reporting(request, _("Here is the new join link. The old one no longer works.")):
        teams.renew_join_link(team)
    return redirect(team)


@coordinator_page
def member(request: HttpRequest, team: Team, user_id: int) -> HttpResponse:
    person = team.members.filter(pk=user_id).exclude(pk=team.coordinator_id).first()
    if person is None:
        return redirect(team)
    match request.POST.get("action"):
        case "remove":
            with reporting(request, _("%(name)s is no longer in the team.") % {"name": person}):
                teams.remove_member(team, person)
        case "hand-over":
            with reporting(request, _("%(name)s is now the coordinator.") % {"name": person}):
                teams.hand_over(team, person)
        case _:
            return render(request, "people/team_member.html", {"team": team, "member": person})
    return redirect(team)


@coordinator_page
def close(request: HttpRequest, team: Team) -> HttpResponse:
    if request.method == "POST":
        with reporting(request, _("%(team)s is closed.") % {"team": team}):
            teams.close_team(team)
        return redirect("my-team")
    return render(request, "people/team_close.html", {"team": team})
