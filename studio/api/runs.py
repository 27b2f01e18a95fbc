from pathlib import PurePosixPath

from django.core.files.storage import default_storage
from django.http import FileResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from aggregate.label_sets import find_label_set
from annotate.api import Serializer, parse
from mlrun.models import Run
from mlrun.predicting import find_boundary, prediction_rows, require_model
from mlrun.services import start_prediction, start_training
from studio.access import StaffView
from studio.api.exports import FILE, DownloadView
from studio.api.jobs import JobOutput
from studio.downloads import download_table


class TrainingInput(Serializer):
    """The options of `train`. `labels`, `select` and `test` name label sets."""

    labels = serializers.CharField()
    select = serializers.CharField(required=False)
    test = serializers.CharField(required=False)
    recipe = serializers.CharField(required=False)
    positive = serializers.CharField(required=False)
    per_class = serializers.IntegerField(required=False)
    group_by = serializers.CharField(required=False)
    image_size = serializers.IntegerField(required=False)
    epochs = serializers.IntegerField(required=False)
    seed = serializers.IntegerField(required=False)


class BoundaryQuery(Serializer):
    boundary = serializers.CharField(required=False, help_text="`pure`, or a probability.")


class RunOutput(serializers.ModelSerializer[Run]):
    run = serializers.IntegerField(source="pk")
    labels = serializers.CharField(source="label_set.name")
    select = serializers.CharField(source="select_set.name", allow_null=True)
    test = serializers.CharField(source="test_set.name", allow_null=True)
    job = JobOutput()
    prediction_job = JobOutput(allow_null=True)

    class Meta:
        model = Run
        fields = (
            *("run", "labels", "select", "test", "recipe", "classes", "positive", "per_class", "group_by"),
            *("image_size", "epochs", "seed", "job", "curves", "result", "mistakes", "prediction_job", "predicted_at"),
        )


class RunsView(StaffView):
    @extend_schema(operation_id="runs_list", responses=RunOutput(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """List the project's runs, the latest first."""
        runs = self.project.runs.select_related("label_set", "select_set", "test_set", "job", "prediction_job")
        return Response(RunOutput(runs.order_by("-pk"), many=True).data)

    @extend_schema(request=TrainingInput, responses={202: RunOutput})
    def post(self, request: Request, slug: str) -> Response:
        """Queue a training for the workers."""
        options = parse(TrainingInput, request.data)
        for key in options.keys() & {"labels", "select", "test"}:
            options[key] = find_label_set(self.project, options[key])
        return Response(RunOutput(start_training(options.pop("labels"), **options)).data, status=202)


class RunView(StaffView):
    @extend_schema(responses=RunOutput)
    def get(self, request: Request, slug: str, run_id: int) -> Response:
        """Read a run's progress and, once it is done, its figures."""
        return Response(RunOutput(get_object_or_404(self.project.runs, pk=run_id)).data)


class PredictView(StaffView):
    @extend_schema(request=None, responses={202: JobOutput})
    def post(self, request: Request, slug: str, run_id: int) -> Response:
        """Queue the prediction of the project's images."""
        return Response(JobOutput(start_prediction(get_object_or_404(self.project.runs, pk=run_id))).data, status=202)


class PredictionsFileView(DownloadView):
    @extend_schema(parameters=[BoundaryQuery], responses=FILE)
    def get(self, request: Request, slug: str, run_id: str, extension: str) -> StreamingHttpResponse:
        """Download the run's predictions of the project's images."""
        run = get_object_or_404(self.project.runs, pk=run_id)
        boundary = find_boundary(run, parse(BoundaryQuery, request.query_params).get("boundary"))
        return download_table(prediction_rows(run, boundary=boundary), f"{slug}-run-{run.pk}-predictions", extension)


class ModelFileView(DownloadView):
    @extend_schema(responses=FILE)
    def get(self, request: Request, slug: str, run_id: int) -> FileResponse:
        """Download the run's model."""
        run = get_object_or_404(self.project.runs, pk=run_id)
        require_model(run)
        name = f"{slug}-run-{run.pk}{PurePosixPath(run.model_file).suffix}"
        return FileResponse(default_storage.open(run.model_file), as_attachment=True, filename=name)
