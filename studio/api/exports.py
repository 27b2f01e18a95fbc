from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request

from aggregate.cutoffs import cutoff_rule
from aggregate.dataset.archive import stream_dataset
from aggregate.exports import label_rows, rule_rows
from annotate.api import Serializer, parse
from annotate.exports import tally_rows, vote_rows
from studio.access import StaffView
from studio.downloads import download, download_table

FILE = {(200, "*/*"): OpenApiTypes.BINARY}


class DownloadView(StaffView):
    """The address picks the format, whatever the client says it accepts. Errors are JSON."""

    class content_negotiation_class(BaseContentNegotiation):
        def select_renderer(self, *args: object, **kwargs: object) -> tuple[JSONRenderer, str]:
            return JSONRenderer(), JSONRenderer.media_type


class CutoffQuery(Serializer):
    x = serializers.IntegerField(help_text="The least percentage of votes for the positive class.")
    y = serializers.IntegerField(help_text="The most for an image of the rest.")
    positive = serializers.CharField(required=False)
    min_votes = serializers.IntegerField(required=False, max_value=10**9)


class VotesView(DownloadView):
    @extend_schema(responses=FILE)
    def get(self, request: Request, slug: str, extension: str) -> StreamingHttpResponse:
        """Download every vote."""
        return download_table(vote_rows(self.project)[0], f"{slug}-votes", extension)


class TalliesView(DownloadView):
    @extend_schema(responses=FILE)
    def get(self, request: Request, slug: str, extension: str) -> StreamingHttpResponse:
        """Download every image's counts and percentages."""
        return download_table(tally_rows(self.project), f"{slug}-tallies", extension)


class LabelsView(DownloadView):
    @extend_schema(parameters=[CutoffQuery], responses=FILE)
    def get(self, request: Request, slug: str, extension: str) -> StreamingHttpResponse:
        """Download the labels that these cut-offs give now."""
        rule = cutoff_rule(self.project, **parse(CutoffQuery, request.query_params))
        return download_table(rule_rows(rule), f"{slug}-labels", extension)


class LabelSetFileView(DownloadView):
    @extend_schema(responses=FILE)
    def get(self, request: Request, slug: str, name: str, extension: str) -> StreamingHttpResponse:
        """Download a frozen label set or, as a zip, its dataset."""
        label_set = get_object_or_404(self.project.label_sets, name=name)
        if extension == "zip":
            return download(stream_dataset(label_set), f"{slug}-{name}.zip")
        return download_table(label_rows(label_set), f"{slug}-{name}", extension)
