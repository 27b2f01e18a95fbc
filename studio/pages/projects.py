"""The list of projects, and making a new one."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import slugify
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from annotate.access import managed_projects
from annotate.deleting import unfinished_deletions
from annotate.models import Project
from annotate.progress import progress_from
from annotate.projects import MAX_VOTES, create_from_preset, create_project, find_preset
from jobs.services import retry_job
from studio.forms import refusals_shown
from studio.pages.jobs import job_rows


class LinesField(forms.CharField):
    """A name on each line."""

    widget = forms.Textarea({"rows": 4})

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


class ProjectForm(forms.Form):
    OWN_TASK = ("kind", "classes", "votes_needed")

    title = forms.CharField(label=_("Title"), max_length=200)
    slug = forms.CharField(
        label=_("Short name (optional)"),
        required=False,
        max_length=60,
        help_text=_("For addresses and commands. It cannot be changed later. Empty takes it from the title."),
    )
    preset = forms.ChoiceField(label=_("Start from"), required=False, widget=forms.RadioSelect, initial="")
    kind = forms.ChoiceField(
        label=_("Task"),
        choices=Project.Kind.choices,
        widget=forms.RadioSelect,
        initial=Project.Kind.TAG,
        required=False,
        help_text=_("A grid is quickest, and has exactly two classes."),
    )
    classes = LinesField(
        label=_("Classes"), required=False, help_text=_("One on each line. Of two, put the one you look for first.")
    )
    votes_needed = forms.IntegerField(
        label=_("Votes an image needs"), required=False, initial=5, min_value=1, max_value=MAX_VOTES
    )

    def __init__(self, data: Any) -> None:
        super().__init__(data, label_suffix="")
        presets = [(name, find_preset(name).title) for name in settings.CROWDCUT_PRESETS]
        self.fields["preset"].choices = [("", _("My own classes")), *presets]  # type: ignore[attr-defined]

    def clean(self) -> None:
        data = self.cleaned_data
        for name in () if data.get("preset") else self.OWN_TASK:
            if name in data and not data[name]:
                self.add_error(name, forms.Field.default_error_messages["required"])
        if data.get("title") and data.get("slug") == "":
            data["slug"] = slugify(data["title"])[:60]
            if not data["slug"]:
                self.add_error("slug", _("Give a short name of Latin letters and digits."))

    def create(self) -> Project:
        data = self.cleaned_data
        common = {"title": data["title"], "status": Project.Status.DRAFT}
        if data["preset"]:
            return create_from_preset(data["slug"], data["preset"], **common)
        return create_project(data["slug"], **common, **{name: data[name] for name in self.OWN_TASK})


@never_cache
@login_required
def project_list(request: HttpRequest) -> HttpResponse:
    projects = managed_projects(request.user).select_related("queue").order_by("pk")
    if not projects and not request.user.is_staff:
        raise PermissionDenied
    archived_last = sorted(projects, key=lambda project: project.status == Project.Status.ARCHIVED)
    context = {
        "projects": [(project, progress_from(project, project.queue)) for project in archived_last],
        "deletions": job_rows(unfinished_deletions()) if request.user.is_staff else [],
    }
    return render(request, "studio/projects.html", context)


@login_required
def new_project(request: HttpRequest) -> HttpResponse:
    if not request.user.is_staff:
        raise PermissionDenied
    form = ProjectForm(request.POST or None)
    if form.is_valid():
        with refusals_shown(form):
            return redirect("studio-overview", form.create().slug)
    return render(request, "studio/project_form.html", {"form": form})


@require_POST
@login_required
def retry_deletion(request: HttpRequest, job_id: int) -> HttpResponse:
    if not request.user.is_staff:
        raise PermissionDenied
    with refusals_shown(request):
        retry_job(get_object_or_404(unfinished_deletions(), pk=job_id))
        messages.success(request, _("The job will start again."))
    return redirect("studio")
