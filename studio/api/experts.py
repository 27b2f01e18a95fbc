"""The volunteers' three requests, for an expert who labels a sample."""

from typing import Any, cast

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from aggregate import experts
from aggregate.models import ExpertSample, ExpertTask
from annotate.api import AnswerInput, AnswerOutput, NextInput, NextOutput, UndoInput, parse, reply_for
from annotate.handout import LONGEST_WAIT_S, MAX_HELD
from people.models import User
from studio.access import StaffView


class ExpertView(StaffView):
    sample: ExpertSample
    expert: User

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.sample = get_object_or_404(self.project.expert_samples, pk=kwargs["sample_id"])
        self.expert = cast(User, request.user)

    def handle_exception(self, exc: Exception) -> Response:
        missing = isinstance(exc, ExpertTask.DoesNotExist)
        return super().handle_exception(NotFound("The sample has no such task.") if missing else exc)

    def reply(self, *, ahead: bool, **more: Any) -> Response:
        tasks = experts.next_expert_tasks(self.sample, self.expert, count=MAX_HELD if ahead else 1)
        body = reply_for([(task.pk, task.image_ids) for task in tasks], ahead=ahead)
        answered = experts.images_answered(self.sample)
        if not tasks and answered < self.sample.size:
            body["retry_after"] = LONGEST_WAIT_S
        return Response({**more, **body, "votes": answered})


class ExpertNextView(ExpertView):
    @extend_schema(request=NextInput, responses=NextOutput)
    def post(self, request: Request, slug: str, sample_id: int) -> Response:
        """Get the sample's current task."""
        return self.reply(**parse(NextInput, request.data))


class ExpertAnswerView(ExpertView):
    @extend_schema(request=AnswerInput, responses=AnswerOutput)
    def post(self, request: Request, slug: str, sample_id: int) -> Response:
        """Label a task's images. That casts no vote."""
        body = parse(AnswerInput, request.data)
        ahead = body.pop("ahead")
        counted = experts.answer_as_expert(self.sample, self.expert, task_id=body.pop("task"), **body)
        return self.reply(ahead=ahead, counted=counted)


class ExpertUndoView(ExpertView):
    @extend_schema(request=UndoInput, responses=NextOutput)
    def post(self, request: Request, slug: str, sample_id: int) -> Response:
        """Take back the last answer."""
        body = parse(UndoInput, request.data)
        experts.undo_as_expert(self.sample, self.expert, task_id=body["task"])
        return self.reply(ahead=body["ahead"])
