"""The labelling page."""

from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from annotate.access import find_visible, may_vote, visible_projects
from annotate.merging import FORMER_GUEST_KEY
from annotate.models import Project
from annotate.shortcuts import shortcuts_for
from people.volunteers import pseudonym_of


@never_cache
def label(request: HttpRequest, slug: str) -> HttpResponse:
    project = find_visible(request.user, slug)
    if not request.user.is_authenticated and (project is None or not may_vote(request.user, project)):
        return redirect_to_login(request.get_full_path())
    if project is None:
        raise Http404
    if project.status != Project.Status.LIVE:
        return redirect(project)
    others = visible_projects(request.user).filter(status=Project.Status.LIVE).exclude(pk=project.pk)
    return labelling_page(
        request,
        project,
        api=reverse("api-next", args=[slug]).removesuffix("next/"),
        marks=True,
        heading=project.title,
        back_url=project.get_absolute_url(),
        other_projects=others.filter(queue__open__gt=0)[:3],
    )


def labelling_page(request: HttpRequest, project: Project, *, api: str, marks: bool, **context: Any) -> HttpResponse:
    """Render the page against any API base that offers next/, answers/ and undo/."""
    config = {
        "api": api,
        "kind": project.kind,
        "classes": project.classes,
        "rows": project.rows,
        "columns": project.columns,
        "stretch": project.stretch,
        "project": project.slug,
        "volunteer": pseudonym_of(request),
        "former_guest": request.session.get(FORMER_GUEST_KEY),
        "marks": marks,
    }
    context |= {"project": project, "config": config}
    if project.kind == Project.Kind.TAG:
        shortcuts = context["shortcuts"] = shortcuts_for(project.classes)
        config |= {"class_keys": shortcuts.classes, "abstain_key": shortcuts.abstain}
    return render(request, "annotate/label.html", context)
