"""Importing votes and labels: upload, see what would happen, choose, and confirm. The file is uploaded once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy

from aggregate.importing import LabelOptions, import_labels, start_label_import
from annotate.importers.starting import imports_of
from annotate.importers.votes import VoteOptions, import_votes, start_vote_import
from annotate.importers.wording import figures_of, notes_on
from annotate.models import Project
from files import sources
from jobs.models import Job
from jobs.services import Handler
from studio.access import staff_page
from studio.forms import refusals_shown
from studio.pages.import_forms import ChoicesForm, LabelChoicesForm, LabelUploadForm, VoteChoicesForm, VoteUploadForm

RECENT_IMPORTS = 5


@dataclass(frozen=True)
class Importer:
    title: Any
    page: str  # A URL name, and with "-job" that of a job's page.
    handler: Handler
    upload_form: type[forms.Form]
    choices_form: Callable[[Project, Job, QueryDict | None], ChoicesForm]
    start: Callable[[Project, sources.Source, dict[str, Any], bool], Job]

    @property
    def job_page(self) -> str:
        return f"{self.page}-job"


def _start_votes(project: Project, source: sources.Source, options: dict[str, Any], asking: bool) -> Job:
    return start_vote_import(project.slug, source, VoteOptions(**options), background=True, asking=asking)


def _start_labels(project: Project, source: sources.Source, options: dict[str, Any], asking: bool) -> Job:
    return start_label_import(project, source, LabelOptions(**options), background=True, asking=asking)


VOTES = Importer(
    gettext_lazy("Import votes"), "studio-import-votes", import_votes, VoteUploadForm, VoteChoicesForm, _start_votes
)
LABELS = Importer(
    gettext_lazy("Import labels"),
    "studio-import-labels",
    import_labels,
    LabelUploadForm,
    LabelChoicesForm,
    _start_labels,
)


@staff_page
def upload(request: HttpRequest, project: Project, importer: Importer) -> HttpResponse:
    form = importer.upload_form(request.POST, request.FILES) if request.method == "POST" else importer.upload_form()
    if form.is_valid():
        with refusals_shown(form):
            source = sources.from_upload(form.cleaned_data.pop("file"))
            # The check counts and names the unknown images, before anyone confirms that they are left out.
            job = importer.start(project, source, {**form.cleaned_data, "skip_unknown": True}, True)
            return redirect(importer.job_page, project.slug, job.pk)
    recent = imports_of(project, importer.handler).defer("result").order_by("-pk")[:RECENT_IMPORTS]
    context = {"project": project, "importer": importer, "form": form, "recent": recent}
    return render(request, "studio/import_table.html", context)


@staff_page
def job_page(request: HttpRequest, project: Project, importer: Importer, job_id: int) -> HttpResponse:
    job = get_object_or_404(imports_of(project, importer.handler), pk=job_id)
    result = job.result or {}
    context = {"project": project, "importer": importer, "job": job, "result": result}
    context |= {
        "figures": figures_of(result),
        "notes": notes_on(result),
        "class_counts": list(result.get("counts", {}).items()),
    }
    if "findings" in result:
        form = importer.choices_form(project, job, request.POST if request.method == "POST" else None)
        ready = "problem" not in result and not form.has_unknown_answers
        if form.is_valid():
            with refusals_shown(form):
                # Nothing is imported whose figures were not shown: other choices are checked first.
                confirmed = ready and "confirm" in request.POST and not form.has_changed()
                started = importer.start(project, job.arguments["source"], form.options(), not confirmed)
                return redirect(importer.job_page, project.slug, started.pk)
        context |= {"form": form, "ready": ready}
    return render(request, "studio/import_table_job.html", context)
