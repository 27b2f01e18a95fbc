from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from aggregate.importing import LabelOptions, start_label_import
from annotate.api import parse
from annotate.importers.names import ROLES
from annotate.importers.votes import VoteOptions, start_vote_import
from files import sources
from studio.access import StaffView
from studio.api.fields import Body
from studio.api.jobs import JobOutput


class Pairs(serializers.ListField):
    """A field that is repeated, each time as LEFT=RIGHT."""

    child = serializers.RegexField("=", max_length=2000, error_messages={"invalid": "It lacks an equals sign."})

    def to_internal_value(self, data: Any) -> Any:
        items = (item.rpartition("=") for item in super().to_internal_value(data))
        return {left.strip(): right.strip() for left, _, right in items}


class TableImportInput(Body):
    file = serializers.FileField()
    skip_unknown = serializers.BooleanField(default=False, help_text="Leave out rows about unknown images.")
    map = Pairs(
        required=False, help_text="`FROM=TO` reads an answer as a class, `FROM=` drops it, `*=TO` takes all others."
    )
    columns = Pairs(required=False, help_text=f"`ROLE=NAME`, where the role is one of {', '.join(ROLES)}.")
    dry_run = serializers.BooleanField(default=False, help_text="Give the figures, and change nothing.")


class VoteImportInput(TableImportInput):
    create_missing = serializers.BooleanField(default=False, help_text="Record unknown images, without pixels.")
    workflow = serializers.CharField(required=False, help_text="Of a Zooniverse export.")
    question = serializers.CharField(required=False, help_text="A Zooniverse task's key, or a Label Studio control.")
    versions = serializers.ListField(child=serializers.CharField(), required=False, help_text="Of the workflow.")
    image_key = serializers.CharField(required=False, help_text="The field that holds the image's file name.")
    pool = serializers.BooleanField(default=False, help_text="Add to votes that came from another question.")


class LabelImportInput(TableImportInput):
    name = serializers.CharField(help_text="The label set's name.")


def _parse(serializer: type[TableImportInput], request: Request) -> tuple[sources.Source, bool, dict[str, Any]]:
    options = dict(parse(serializer, request.data))
    options["renames"] = options.pop("map", {})
    return sources.from_upload(options.pop("file")), options.pop("dry_run"), options


class ImportVotesView(StaffView):
    parser_classes = [MultiPartParser]

    @extend_schema(request=VoteImportInput, responses={status.HTTP_202_ACCEPTED: JobOutput})
    def post(self, request: Request, slug: str) -> Response:
        """Import a table of votes or tallies, or an export of Zooniverse or Label Studio, as `import_votes` does.

        The job's result has the figures. Where the file leaves a choice, the job fails and lists the options.
        """
        source, dry_run, options = _parse(VoteImportInput, request)
        job = start_vote_import(self.project.slug, source, VoteOptions(**options), background=True, dry_run=dry_run)
        return Response(JobOutput(job).data, status=status.HTTP_202_ACCEPTED)


class ImportLabelsView(StaffView):
    parser_classes = [MultiPartParser]

    @extend_schema(request=LabelImportInput, responses={status.HTTP_202_ACCEPTED: JobOutput})
    def post(self, request: Request, slug: str) -> Response:
        """Make a label set from a table of images and labels, as `import_labels` does."""
        source, dry_run, options = _parse(LabelImportInput, request)
        job = start_label_import(self.project, source, LabelOptions(**options), background=True, dry_run=dry_run)
        return Response(JobOutput(job).data, status=status.HTTP_202_ACCEPTED)
