from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from annotate.api import Serializer, parse
from annotate.importers.image_job import start_uploaded_import
from studio.access import StaffView
from studio.api.jobs import JobOutput


class ImageImportInput(Serializer):
    file = serializers.ListField(
        child=serializers.FileField(allow_empty_file=True),
        default=list,
        help_text="A zip or a tar, or an image. Repeat the field for several images.",
    )
    manifest = serializers.FileField(default=None, help_text="A table of file names and their metadata.")
    prefix = serializers.CharField(default="", allow_blank=True, help_text="Put before each name, as in `night-2/`.")
    dry_run = serializers.BooleanField(default=False, help_text="Check everything, and change nothing.")


class ImportImagesView(StaffView):
    """The POST of projects/SLUG/images/."""

    parser_classes = [MultiPartParser]

    @extend_schema(request=ImageImportInput, responses={status.HTTP_202_ACCEPTED: JobOutput})
    def post(self, request: Request, slug: str) -> Response:
        """Import images, a manifest, or both. The job's result has the counts, and names each refused file."""
        options = parse(ImageImportInput, request.data)
        job = start_uploaded_import(self.project, options.pop("file"), **options)
        return Response(JobOutput(job).data, status=status.HTTP_202_ACCEPTED)
