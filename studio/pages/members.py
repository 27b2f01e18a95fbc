"""A project's managers and members, and the links that invite members."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from annotate import members
from annotate.access import managed_projects
from annotate.models import Project
from people.forms import InvitationForm
from people.invitations import revoke_invitation
from studio.access import staff_page
from studio.forms import refusals_shown

MEMBERS_PER_PAGE = 50


class MemberInvitationForm(InvitationForm):
    note: Any = None  # The project's title is the note.


@staff_page
def people(request: HttpRequest, project: Project) -> HttpResponse:
    form: forms.Form = MemberInvitationForm(request.POST or None)
    if form.is_valid():
        members.invite_members(project, **form.cleaned_data)
        messages.success(request, _("The invitation link is ready."))
        return redirect(request.path)
    context = {
        "project": project,
        "form": form,
        "managers": members.people_of(project, "managers"),
        "page": Paginator(members.people_of(project, "members"), MEMBERS_PER_PAGE).get_page(request.GET.get("page")),
        "invitations": members.invitations_to(project),
    }
    return render(request, "studio/settings_people.html", context)


@require_POST
@staff_page
def add(request: HttpRequest, project: Project, role: members.Role) -> HttpResponse:
    with refusals_shown(request):
        user = members.add_person(project, role, request.POST.get("name", ""))
        messages.success(request, _("%(name)s is added.") % {"name": user})
    return redirect("studio-people", project.slug)


@require_POST
@staff_page
def remove(request: HttpRequest, project: Project, role: members.Role) -> HttpResponse:
    with refusals_shown(request):
        user = members.remove_person(project, role, request.POST.get("name", ""))
        messages.success(request, _("%(name)s is removed.") % {"name": user})
    if not managed_projects(request.user).contains(project):  # They have removed themselves.
        return redirect("home")
    return redirect("studio-people", project.slug)


@require_POST
@staff_page
def revoke(request: HttpRequest, project: Project, invitation_id: int) -> HttpResponse:
    revoke_invitation(get_object_or_404(members.invitations_to(project), pk=invitation_id))
    messages.success(request, _("The link no longer works."))
    return redirect("studio-people", project.slug)
