from django.db import models
from django.urls import reverse

from aggregate.models import LabelSet
from annotate.models import Image, Project
from jobs.models import Job


class Run(models.Model):
    """One training, with its settings, figures and model."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="runs")
    label_set = models.ForeignKey(LabelSet, models.RESTRICT, related_name="runs")
    select_set = models.ForeignKey(LabelSet, models.RESTRICT, null=True, related_name="+")
    test_set = models.ForeignKey(LabelSet, models.RESTRICT, null=True, related_name="+")
    job = models.OneToOneField(Job, models.PROTECT, related_name="run")
    created_at = models.DateTimeField(auto_now_add=True)

    recipe = models.CharField(max_length=60)
    # Two lists in step: the name of each of the model's outputs, and the project's classes that it covers.
    classes = models.JSONField()
    members = models.JSONField()
    # The first of two classes, where it is set against the rest.
    positive = models.TextField(blank=True)
    symmetric = models.BooleanField()
    seed = models.PositiveBigIntegerField()
    per_class = models.PositiveIntegerField(null=True)
    group_by = models.TextField(blank=True)
    # Null leaves the choice to the recipe. `result` says what it chose.
    image_size = models.PositiveSmallIntegerField(null=True)
    epochs = models.PositiveSmallIntegerField(null=True)

    curves = models.JSONField(default=list)  # One entry per finished epoch.
    # These three are written together, when the training is done.
    result = models.JSONField(null=True)
    mistakes = models.JSONField(default=dict)  # {"held_out" or "test": the worst ones}
    model_file = models.CharField(max_length=120, blank=True)

    prediction_job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    # When the project's images last all had a prediction.
    predicted_at = models.DateTimeField(null=True)

    def get_absolute_url(self) -> str:
        return reverse("studio-run", args=[self.project.slug, self.pk])


class Prediction(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="predictions", db_index=False)
    image = models.ForeignKey(Image, models.CASCADE, related_name="predictions")
    probabilities = models.BinaryField()  # One little-endian float32 for each of the run's classes.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "image"], name="one_prediction_per_image")]
