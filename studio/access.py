"""The way into every staff page and staff endpoint."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.views.decorators.cache import never_cache
from rest_framework.request import Request
from rest_framework.views import APIView

from annotate.access import Visitor, managed_projects
from annotate.models import Project

View = Callable[..., HttpResponseBase]


def managed_project(user: Visitor, slug: str) -> Project:
    """Only admins learn whether a project that is not theirs exists."""
    project = managed_projects(user).filter(slug=slug).first()
    if project is None:
        raise Http404 if user.is_staff else PermissionDenied
    return project


def staff_page(view: View) -> View:
    """Turn `view(request, project, ...)` into a view of the URL's `slug`, for the project's staff alone."""

    @wraps(view)
    def guarded(request: HttpRequest, slug: str, **kwargs: Any) -> HttpResponseBase:
        return view(request, managed_project(request.user, slug), **kwargs)

    return never_cache(login_required(guarded))


class StaffView(APIView):
    """An endpoint below projects/SLUG/ for the project's staff alone."""

    project: Project

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.project = managed_project(request.user, kwargs["slug"])
