from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from aggregate.gold import choose_gold
from aggregate.label_sets import find_label_set, summary_of
from aggregate.making import make_label_set
from annotate.api import Serializer, parse
from studio.access import StaffView


class LabelSetInput(Serializer):
    """A name, one of `cutoffs`, `agree` and `sample`, and that method's options, as in `make_labels`."""

    name = serializers.CharField()
    cutoffs = serializers.ListField(child=serializers.IntegerField(), min_length=2, max_length=2, required=False)
    agree = serializers.DictField(child=serializers.IntegerField(), required=False)
    sample = serializers.CharField(required=False)
    positive = serializers.CharField(required=False)
    min_votes = serializers.IntegerField(required=False, max_value=10**9)
    per_class = serializers.IntegerField(required=False)
    exclude = serializers.ListField(child=serializers.CharField(), required=False)
    seed = serializers.IntegerField(required=False)


class LabelSetOutput(Serializer):
    label_set = serializers.CharField()
    counts = serializers.DictField(child=serializers.IntegerField())
    unlabelled = serializers.IntegerField()
    positive = serializers.CharField(allow_null=True)
    description = serializers.CharField()
    simulated = serializers.BooleanField()


class GoldBody(Serializer):
    label_set = serializers.CharField(allow_null=True)
    images = serializers.IntegerField(read_only=True)


class LabelSetsView(StaffView):
    @extend_schema(request=LabelSetInput, responses={201: LabelSetOutput})
    def post(self, request: Request, slug: str) -> Response:
        """Freeze a label set."""
        return Response(summary_of(make_label_set(self.project, **parse(LabelSetInput, request.data))), status=201)


class GoldView(StaffView):
    @extend_schema(request=GoldBody, responses=GoldBody)
    def put(self, request: Request, slug: str) -> Response:
        """Make a label set the project's gold, or with null have none."""
        name = parse(GoldBody, request.data)["label_set"]
        images = choose_gold(self.project, find_label_set(self.project, name) if name else None)
        return Response({"label_set": name, "images": images})
