"""The volunteers' API for stars and flags."""

from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotate.api import Serializer, VolunteerView, parse
from community.marks import set_mark
from community.models import Mark


class MarkInput(Serializer):
    task = serializers.IntegerField(min_value=0, max_value=2**63 - 1)
    index = serializers.IntegerField(help_text="The image's position in the task.")
    kind = serializers.ChoiceField(Mark.Kind.values)
    on = serializers.BooleanField()


class MarkView(VolunteerView):
    @extend_schema(request=MarkInput, responses=OpenApiResponse({"type": "object"}, "An empty object."))
    def post(self, request: Request, slug: str) -> Response:
        """Star or flag an image of a task that you were handed, or take that back."""
        body = parse(MarkInput, request.data)
        set_mark(self.project, self.volunteer, task_id=body.pop("task"), **body)
        return Response({})
