"""A project's first page: the steps to its launch, and then how it is going."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from aggregate.balance import balance_of
from annotate.lifecycle import set_status
from annotate.models import Project
from annotate.pace import forecast, votes_per_day
from annotate.progress import progress_of
from community.models import EditedGuide
from studio.access import staff_page
from studio.charts import day_bars
from studio.forms import refusals_shown

STATUS_NEWS: dict[str, object] = {
    Project.Status.LIVE: _("The project is live. Volunteers can label now."),
    Project.Status.PAUSED: _("The project is paused. Volunteers get no new tasks."),
    Project.Status.ARCHIVED: _("The project is archived. All its data stays here."),
}


@staff_page
def overview(request: HttpRequest, project: Project) -> HttpResponse:
    today = timezone.now().date()
    progress, days = progress_of(project), votes_per_day(project, today)
    context = {
        "project": project,
        "progress": progress,
        "bars": day_bars(days),
        "most_in_a_day": max((votes for day, votes in days), default=0),
        "forecast": forecast(days, progress.votes_missing, today),
        "balance": balance_of(project) if progress.votes else None,
    }
    if project.status == Project.Status.DRAFT:
        context["has_images"] = project.images.showable().exists()
        context["guide_written"] = EditedGuide.objects.filter(project=project).exists()
    return render(request, "studio/overview.html", context)


@require_POST
@staff_page
def change_status(request: HttpRequest, project: Project) -> HttpResponse:
    with refusals_shown(request):
        set_status(project, request.POST.get("status", ""))
        if project.status in STATUS_NEWS:
            messages.success(request, str(STATUS_NEWS[project.status]))
    return redirect("studio-overview", project.slug)
