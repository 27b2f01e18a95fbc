"""The volunteers' page for staff to try out, and the three requests behind it, which store nothing."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from annotate.api import AnswerInput, NextInput, UndoInput, parse, reply_for
from annotate.models import Project
from annotate.preview import preview_tasks
from annotate.views import labelling_page
from studio.access import StaffView, staff_page


@staff_page
def preview(request: HttpRequest, project: Project) -> HttpResponse:
    return labelling_page(
        request,
        project,
        api=reverse("studio-preview", args=[project.slug]),
        marks=False,
        heading=_("Preview: nothing is saved"),
        back_url=reverse("studio-overview", args=[project.slug]),
    )


@extend_schema(exclude=True)
class PreviewStepView(StaffView):
    def post(self, request: Request, slug: str, step: str) -> Response:
        inputs: dict[str, Any] = {"next": NextInput, "answers": AnswerInput, "undo": UndoInput}
        body = parse(inputs[step], request.data)
        tasks = preview_tasks(self.project, start=body.get("task", 0), skip=1 if step == "answers" else 0)
        return Response({**reply_for(tasks, ahead=body["ahead"]), "counted": 0})
