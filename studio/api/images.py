from pathlib import PurePosixPath
from typing import Any

from django.core.files.storage import default_storage
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from aggregate.archiving import archive_image, restore_image
from aggregate.browsing import FLAGS, ImageFilter, filter_images
from annotate.api import Serializer, parse
from annotate.core import tallies
from annotate.models import Image
from annotate.vote_lists import votes_on
from studio.access import StaffView
from studio.api.exports import DownloadView
from studio.api.fields import Whole
from studio.api.import_images import ImportImagesView
from studio.api.paging import Listing
from studio.api.votes import VoteOutput


class ImageQuery(Serializer):
    name = serializers.CharField(required=False, help_text="A part of the name.")
    state = serializers.ChoiceField(Image.State.values, required=False)
    flag = serializers.ChoiceField(list(FLAGS), required=False)
    category = serializers.CharField(required=False, help_text="The class or group that the percentages are for.")
    min_percent = Whole(max_value=100, required=False)
    max_percent = Whole(max_value=100, required=False)
    label_set = serializers.CharField(required=False, help_text="The image is in this label set.")
    label = serializers.CharField(required=False, help_text="It has this label there.")  # type: ignore[assignment]
    metadata_key = serializers.CharField(required=False, help_text="Its metadata has this field.")
    metadata_value = serializers.CharField(required=False, help_text="That field has this value.")


class ImageOutput(serializers.ModelSerializer[Image]):
    state = serializers.ChoiceField(Image.State.values)
    metadata = serializers.DictField()
    counted = serializers.IntegerField(help_text="Its counted votes, abstentions included.")
    tally = serializers.SerializerMethodField(help_text="Counted votes per class.")
    abstain = serializers.SerializerMethodField()

    class Meta:
        model = Image
        fields = ("id", "name", "state", "width", "height", "pixel_hash", "metadata", "counted", "tally", "abstain")

    def get_tally(self, image: Image) -> dict[str, int]:
        classes = self.context["classes"]
        return dict(zip(classes, tallies.decode(image.tally, len(classes))[1:], strict=False))

    def get_abstain(self, image: Image) -> int:
        return tallies.decode(image.tally)[0]


class ImageWithVotesOutput(ImageOutput):
    votes = serializers.SerializerMethodField()

    class Meta(ImageOutput.Meta):
        fields = (*ImageOutput.Meta.fields, "votes")  # type: ignore[assignment]

    @extend_schema_field(VoteOutput(many=True))
    def get_votes(self, image: Image) -> Any:
        return VoteOutput(votes_on(image).select_related("volunteer"), many=True, context=self.context).data


class ImagesView(ImportImagesView, Listing):
    @extend_schema(parameters=[ImageQuery], responses=ImageOutput(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """List the images that meet all the filters, in the order in which they were added."""
        images = filter_images(self.project, ImageFilter(**parse(ImageQuery, request.query_params)))
        return self.page(images, ImageOutput, classes=self.project.classes)


class ImageView(StaffView):
    @extend_schema(responses=ImageWithVotesOutput)
    def get(self, request: Request, slug: str, image_id: int) -> Response:
        """Read an image's state, tally and votes."""
        image = get_object_or_404(self.project.images, pk=image_id)
        return Response(ImageWithVotesOutput(image, context={"classes": self.project.classes}).data)


class OriginalView(DownloadView):
    @extend_schema(responses={(200, "image/*"): OpenApiTypes.BINARY})
    def get(self, request: Request, slug: str, image_id: int) -> FileResponse:
        """Download an image's file as it was imported."""
        image = get_object_or_404(self.project.images, pk=image_id)
        if not image.file:
            raise NotFound("This image is known only by its votes. Import its pixels.")
        # The stored extension says what the file is. The one in the image's name may not.
        name = f"{slug}-{image.pk}{PurePosixPath(image.file).suffix}"
        return FileResponse(default_storage.open(image.file), as_attachment=True, filename=name)


class ArchivedImageView(StaffView):
    @extend_schema(request=None, responses=ImageOutput)
    def post(self, request: Request, slug: str, image_id: int) -> Response:
        """Archive an image. It is handed out no more and enters no new label set; its votes stay."""
        image = get_object_or_404(self.project.images, pk=image_id)
        archive_image(image)
        return Response(ImageOutput(image, context={"classes": self.project.classes}).data)

    @extend_schema(responses={200: ImageOutput})
    def delete(self, request: Request, slug: str, image_id: int) -> Response:
        """Bring an archived image back."""
        image = get_object_or_404(self.project.images, pk=image_id)
        restore_image(image)
        return Response(ImageOutput(image, context={"classes": self.project.classes}).data)
