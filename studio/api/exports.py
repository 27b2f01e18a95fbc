from collections.abc import Sequence
from typing import Any

from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request

from aggregate.cutoffs import cutoff_rule
from aggregate.dataset.archive import stream_dataset
from aggregate.exports import label_rows, rule_rows
from annotate.api import Serializer, parse
from annotate.exports import tally_rows, vote_rows
from files.errors import InputError
from files.output import MEDIA_TYPES, TABLE_FORMATS
from studio.access import StaffView
from studio.api.fields import Long, Whole
from studio.downloads import download, download_table

CURSOR_HEADER = "Crowdcut-Cursor"


def file_schema(*parameters: Any, formats: Sequence[str] = TABLE_FORMATS) -> Any:
    """Describe a download whose address ends in its format."""
    return extend_schema(
        tags=["exports"],
        parameters=[OpenApiParameter("extension", str, OpenApiParameter.PATH, enum=formats), *parameters],
        responses={(200, MEDIA_TYPES[name].partition(";")[0]): OpenApiTypes.BINARY for name in formats},
    )


class DownloadView(StaffView):
    """The address picks the format, whatever the client says it accepts. Errors are JSON."""

    class content_negotiation_class(BaseContentNegotiation):
        def select_renderer(self, *args: object, **kwargs: object) -> tuple[JSONRenderer, str]:
            return JSONRenderer(), JSONRenderer.media_type


class SinceQuery(Serializer):
    since = Long(
        required=False,
        help_text="Only the votes that are new or changed since the export that gave this cursor; 0 for all. "
        "Adds the columns `id`, `status` and `cursor`.",
    )


class CutoffQuery(Serializer):
    x = Whole(help_text="The least percentage of votes for the positive class.")
    y = Whole(help_text="The most for an image of the rest.")
    positive = serializers.CharField(required=False)
    min_votes = Whole(required=False)


class SplitQuery(Serializer):
    split = serializers.CharField(
        required=False, help_text="For a zip: the percentages for train, validation and test, as in `70,15,15`."
    )
    seed = Long(required=False, help_text="For `split`; 0 if not given.")


class VotesFileView(DownloadView):
    @file_schema(
        SinceQuery,
        OpenApiParameter(CURSOR_HEADER, int, OpenApiParameter.HEADER, response=[200], description="The next `since`."),
    )
    def get(self, request: Request, slug: str, extension: str) -> StreamingHttpResponse:
        """Download every vote, or those that have changed."""
        table, cursor = vote_rows(self.project, **parse(SinceQuery, request.query_params))
        response = download_table(table, f"{slug}-votes", extension)
        response[CURSOR_HEADER] = cursor
        return response


class TalliesFileView(DownloadView):
    @file_schema()
    def get(self, request: Request, slug: str, extension: str) -> StreamingHttpResponse:
        """Download every image's counts and percentages."""
        return download_table(tally_rows(self.project), f"{slug}-tallies", extension)


class LabelsFileView(DownloadView):
    @file_schema(CutoffQuery)
    def get(self, request: Request, slug: str, extension: str) -> StreamingHttpResponse:
        """Download the labels that these cut-offs give now."""
        rule = cutoff_rule(self.project, **parse(CutoffQuery, request.query_params))
        return download_table(rule_rows(rule), f"{slug}-labels", extension)


class LabelSetFileView(DownloadView):
    @file_schema(SplitQuery, formats=[*TABLE_FORMATS, "zip"])
    def get(self, request: Request, slug: str, name: str, extension: str) -> StreamingHttpResponse:
        """Download a frozen label set or, as a zip, its dataset."""
        label_set = get_object_or_404(self.project.label_sets, name=name)
        options = parse(SplitQuery, request.query_params)
        if extension == "zip":
            return download(stream_dataset(label_set, **options), f"{slug}-{name}.zip")
        if options:
            raise InputError(f"Only a dataset is split. Ask for {name}.zip.")
        return download_table(label_rows(label_set), f"{slug}-{name}", extension)
