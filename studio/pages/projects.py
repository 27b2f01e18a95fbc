from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from annotate.access import managed_projects
from annotate.models import Project
from annotate.progress import progress_of
from studio.access import staff_page


@login_required
def project_list(request: HttpRequest) -> HttpResponse:
    projects = managed_projects(request.user).order_by("pk")
    if not projects and not request.user.is_staff:
        raise PermissionDenied
    return render(
        request, "studio/projects.html", {"projects": [(each, progress_of(each)) for each in projects]}
    )


@staff_page
def overview(request: HttpRequest, project: Project) -> HttpResponse:
    return render(request, "studio/overview.html", {"project": project, "progress": progress_of(project)})
