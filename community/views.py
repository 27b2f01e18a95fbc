from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from annotate.access import find_visible, visible_projects
from annotate.models import Project


def home(request: HttpRequest) -> HttpResponse:
    projects = visible_projects(request.user).exclude(status=Project.Status.ARCHIVED).order_by("pk")
    return render(request, "community/home.html", {"projects": projects})


def project(request: HttpRequest, slug: str) -> HttpResponse:
    found = find_visible(request.user, slug)
    if found is None:
        raise Http404
    return render(request, "community/project.html", {"project": found})
