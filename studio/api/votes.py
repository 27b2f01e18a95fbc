from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotate.api import Serializer, parse
from annotate.models import Vote
from annotate.vote_lists import STATUS_NAMES, filter_votes
from studio.access import StaffView
from studio.api.fields import Long
from studio.api.paging import Listing

STATUSES = list(STATUS_NAMES.values())


class VoteQuery(Serializer):
    image = Long(required=False, help_text="An image's id.")
    volunteer = serializers.CharField(required=False, help_text="A pseudonym.")
    label = serializers.CharField(required=False, help_text="A class or group.")  # type: ignore[assignment]
    status = serializers.ChoiceField(STATUSES, required=False)

    def validate_status(self, name: str) -> Vote.Status:
        return Vote.Status[name.upper()]


class VoteOutput(serializers.ModelSerializer[Vote]):
    image = serializers.CharField(source="image.name")
    image_id = serializers.IntegerField()
    volunteer = serializers.CharField(source="volunteer.pseudonym", help_text="A pseudonym.")
    label = serializers.SerializerMethodField(help_text="Null is an abstention.")  # type: ignore[assignment]
    counted = serializers.SerializerMethodField()
    status = serializers.SerializerMethodField()

    class Meta:
        model = Vote
        fields = ("id", "image", "image_id", "volunteer", "label", "counted", "status", "created_at")

    def get_label(self, vote: Vote) -> str | None:
        return None if vote.label is None else self.context["classes"][vote.label]

    def get_counted(self, vote: Vote) -> bool:
        return vote.status == Vote.Status.COUNTED

    @extend_schema_field(serializers.ChoiceField(STATUSES))
    def get_status(self, vote: Vote) -> str:
        return STATUS_NAMES[vote.status]


class VotesView(StaffView, Listing):
    @extend_schema(parameters=[VoteQuery], responses=VoteOutput(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """List votes, in the order in which they were stored. To get them all, a file is far quicker."""
        votes = filter_votes(self.project, **parse(VoteQuery, request.query_params))
        return self.page(votes.select_related("image", "volunteer"), VoteOutput, classes=self.project.classes)
