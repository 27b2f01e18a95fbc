from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotate import ordering
from annotate.api import Serializer, parse
from annotate.classes import name_of
from annotate.models import Placing
from mlrun.loop import review
from mlrun.loop.rounds import latest_job
from mlrun.loop.services import start_round, status_of, switch_off, switch_on
from mlrun.models import Review
from studio.access import StaffView
from studio.api.fields import Body, Long, Whole
from studio.api.jobs import JobOutput
from studio.api.label_sets import LabelSetOutput
from studio.api.paging import Listing


class LoopInput(Body):
    """The options of `model_loop SLUG on`. Those that are not given stay as they are."""

    random_percent = Whole(required=False)
    cutoffs = serializers.ListField(
        child=Whole(), min_length=2, max_length=2, required=False, allow_null=True, help_text="Null for the majority."
    )
    positive = serializers.CharField(required=False, allow_null=True)
    recipe = serializers.CharField(required=False)
    image_size = Whole(required=False, allow_null=True)
    epochs = Whole(required=False, allow_null=True)


class RoundOutput(Serializer):
    number = serializers.IntegerField()
    created_at = serializers.DateTimeField()
    retired = serializers.IntegerField()
    votes = serializers.IntegerField()
    learnt = serializers.DictField(child=serializers.IntegerField())
    score = serializers.JSONField(allow_null=True)


class LoopOutput(LoopInput):
    """The settings, and how the loop stands."""

    on = serializers.BooleanField()
    simulated = serializers.BooleanField()
    waiting_for = serializers.CharField(allow_blank=True)
    next_round_at = serializers.IntegerField(allow_null=True, help_text="A number of retired images.")
    prevalence = serializers.JSONField(allow_null=True, help_text="In the random share.")
    score = serializers.JSONField(allow_null=True, help_text="The latest model's, on the random share.")
    served = serializers.DictField(child=serializers.IntegerField(), help_text="Images by reason.")
    queued = serializers.DictField(child=serializers.IntegerField(), help_text="Images by reason.")
    to_review = serializers.IntegerField()
    rounds = RoundOutput(many=True)
    job = JobOutput(allow_null=True)


class ServedQuery(Serializer):
    reason = serializers.ChoiceField(Placing.Reason.values, required=False)
    image = Long(required=False, help_text="An image's id.")


class ServedOutput(Serializer):
    image = serializers.CharField(source="image.name")
    image_id = serializers.IntegerField()
    reason = serializers.ChoiceField(Placing.Reason.values)
    round = serializers.IntegerField()


class ReviewQuery(Serializer):
    state = serializers.ChoiceField(["pending", "decided"], default="pending")


class ReviewOutput(Serializer):
    image = serializers.CharField(source="image.name")
    image_id = serializers.IntegerField()
    round = serializers.IntegerField()
    crowd = serializers.SerializerMethodField()
    predicted = serializers.SerializerMethodField()
    probability = serializers.FloatField()
    decision = serializers.SerializerMethodField()
    decided_by = serializers.CharField(source="decided_by.username", allow_null=True)
    decided_at = serializers.DateTimeField(allow_null=True)

    def get_crowd(self, row: Review) -> str:
        return name_of(row.project, row.crowd)

    def get_predicted(self, row: Review) -> str:
        return name_of(row.project, row.predicted)

    def get_decision(self, row: Review) -> str | None:
        return name_of(row.project, row.decision) if row.decision else None


class DecisionInput(Body):
    label = serializers.CharField(help_text="The crowd's class, or another.")  # type: ignore[assignment]


class FreezeReviewsInput(Body):
    name = serializers.CharField()
    with_crowd = serializers.BooleanField(default=False, help_text="Add the crowd's labels for all other images.")


class LoopView(StaffView):
    @extend_schema(responses=LoopOutput)
    def get(self, request: Request, slug: str) -> Response:
        """Read the settings, figures and rounds of the model in the loop."""
        return Response(LoopOutput({**status_of(self.project), "job": latest_job(self.project)}).data)

    @extend_schema(request=LoopInput, responses=LoopOutput)
    def put(self, request: Request, slug: str) -> Response:
        """Switch the model in the loop on, or change its settings."""
        switch_on(self.project, **parse(LoopInput, request.data))
        return self.get(request, slug)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, slug: str) -> Response:
        """Switch the model in the loop off. Its rounds and reviews stay."""
        switch_off(self.project)
        return Response(status=204)


class RoundsView(StaffView):
    @extend_schema(request=None, responses={202: JobOutput})
    def post(self, request: Request, slug: str) -> Response:
        """Queue a round now."""
        return Response(JobOutput(start_round(self.project)).data, status=202)


class ServedView(StaffView, Listing):
    @extend_schema(parameters=[ServedQuery], responses=ServedOutput(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """List why each image was served. Any other came in the queue's own random order."""
        placings = ordering.served(self.project).filter(**parse(ServedQuery, request.query_params))
        return self.page(placings.select_related("image"), ServedOutput, order="image_id")


class ReviewsView(StaffView, Listing):
    @extend_schema(parameters=[ReviewQuery], responses=ReviewOutput(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """List the images on which the crowd and the model disagree."""
        listed = review.pending if parse(ReviewQuery, request.query_params)["state"] == "pending" else review.decided
        return self.page(listed(self.project).select_related("image", "decided_by"), ReviewOutput)


class ReviewView(StaffView):
    @extend_schema(request=DecisionInput, responses=ReviewOutput)
    def put(self, request: Request, slug: str, image_id: int) -> Response:
        """Keep the crowd's label, or give another."""
        row = get_object_or_404(self.project.reviews, image=image_id)
        review.decide(row, parse(DecisionInput, request.data)["label"], user_id=request.user.pk)
        return Response(ReviewOutput(row).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, slug: str, image_id: int) -> Response:
        """Take a decision back."""
        review.reopen(get_object_or_404(self.project.reviews, image=image_id))
        return Response(status=204)


class FreezeReviewsView(StaffView):
    @extend_schema(request=FreezeReviewsInput, responses={201: LabelSetOutput})
    def post(self, request: Request, slug: str) -> Response:
        """Make a label set of the decisions."""
        label_set = review.freeze_decisions(self.project, **parse(FreezeReviewsInput, request.data))
        return Response(LabelSetOutput(label_set).data, status=201)
