"""Expert samples: drawing and freezing one, and the volunteers' three requests for whoever labels it."""

from typing import Any, cast

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from aggregate import experts
from aggregate.models import ExpertSample, ExpertTask
from annotate.api import AnswerInput, AnswerOutput, NextInput, NextOutput, UndoInput, parse, reply_for
from annotate.handout import LONGEST_WAIT_S, MAX_HELD
from people.models import User
from studio.access import StaffView
from studio.api.fields import Body, Long, Whole
from studio.api.label_sets import LabelSetOutput
from studio.api.paging import Listing


class SampleInput(Body):
    """A name for the label set to come, and one of `images` and `per_percent`."""

    name = serializers.CharField()
    images = Whole(required=False, help_text="Draw this many at random.")
    per_percent = Whole(required=False, help_text="Draw this many retired images at each vote percentage.")
    positive = serializers.CharField(required=False, help_text="The class or group that the percentage is for.")
    seed = Long(required=False)


class SampleOutput(serializers.ModelSerializer[ExpertSample]):
    answered = serializers.SerializerMethodField()
    frozen = serializers.SerializerMethodField()

    class Meta:
        model = ExpertSample
        fields = ("id", "name", "size", "answered", "frozen", "origin", "created_at")

    def get_answered(self, sample: ExpertSample) -> int:
        return experts.images_answered(sample)

    def get_frozen(self, sample: ExpertSample) -> bool:
        return sample.label_set_id is not None


class SamplesView(StaffView, Listing):
    @extend_schema(responses=SampleOutput(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """List the expert samples, the latest first."""
        return self.page(self.project.expert_samples.all(), SampleOutput, order="-pk")

    @extend_schema(request=SampleInput, responses={201: SampleOutput})
    def post(self, request: Request, slug: str) -> Response:
        """Draw images for staff to label, blind to the votes."""
        sample = experts.draw_expert_sample(self.project, **parse(SampleInput, request.data))
        return Response(SampleOutput(sample).data, status=201)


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


class FreezeSampleView(ExpertView):
    @extend_schema(request=None, responses={201: LabelSetOutput})
    def post(self, request: Request, slug: str, sample_id: int) -> Response:
        """Make a label set of the sample's answers so far."""
        return Response(LabelSetOutput(experts.freeze_expert_sample(self.sample)).data, status=201)
