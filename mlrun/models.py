from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from django.db import models
from django.urls import reverse

from aggregate.models import LabelSet
from annotate.models import Image, Project
from jobs.models import Job
from mlrun.packing import pack, unpack
from mlrun.sweep import models as sweep_models  # noqa: F401
from people.models import User

if TYPE_CHECKING:
    from numpy import ndarray


class Run(models.Model):
    """One training or cross-validation, with its settings, figures and model."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="runs")
    label_set = models.ForeignKey(LabelSet, models.RESTRICT, related_name="runs")
    select_set = models.ForeignKey(LabelSet, models.RESTRICT, null=True, related_name="+")
    test_set = models.ForeignKey(LabelSet, models.RESTRICT, null=True, related_name="+")
    job = models.OneToOneField(Job, models.PROTECT, related_name="run")
    created_at = models.DateTimeField(auto_now_add=True)

    recipe = models.CharField(max_length=60)
    options = models.JSONField(default=dict)  # The recipe's own.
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

    # Set for a cross-validation, which keeps no model.
    folds = models.PositiveSmallIntegerField(null=True)
    repeats = models.PositiveSmallIntegerField(default=1)
    stratified = models.BooleanField(default=True)
    peek = models.BooleanField(default=False)  # Also score each epoch on the test fold. Nothing is chosen by it.

    forecast = models.TextField(blank=True)  # How long it will take, where the recipe expects that to be long.
    curves = models.JSONField(default=list)  # One entry per finished epoch. A cross-validation's are means.
    details = models.JSONField(default=dict)  # For the recipe's `details_template`.
    galleries = models.JSONField(default=list)  # For each predicted class, random images of a cross-validation.
    # These three are written together, when the training is done.
    result = models.JSONField(null=True)
    mistakes = models.JSONField(default=dict)  # {"held_out" or "test": the worst ones}
    model_file = models.CharField(max_length=120, blank=True)

    prediction_job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    # When the project's images last all had a prediction.
    predicted_at = models.DateTimeField(null=True)

    def get_absolute_url(self) -> str:
        return reverse("studio-run", args=[self.project.slug, self.pk])

    @property
    def is_cross_validation(self) -> bool:
        return self.folds is not None

    @property
    def models_trained(self) -> int:
        return (self.folds or 1) * self.repeats


class Scoring(models.Model):
    """What a run's model said of the labelled images that it was scored on."""

    class Part(models.TextChoices):
        HELD_OUT = "held_out"
        SELECT = "select"
        TEST = "test"

    run = models.ForeignKey(Run, models.CASCADE, related_name="scorings", db_index=False)
    part = models.CharField(max_length=10, choices=Part)
    # The rest is for a cross-validation, whose folds are numbered on through its rounds.
    fold = models.PositiveSmallIntegerField(default=0)
    figures = models.JSONField(default=dict)
    curves = models.JSONField(default=list)

    # Little-endian: an int64, an int16, and a float32 for each class, per image.
    stored_ids = models.BinaryField()
    stored_labels = models.BinaryField()
    stored_probabilities = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "part", "fold"], name="one_scoring_per_part")]

    @classmethod
    def of(cls, run: Run, part: str, items: Sequence[Any], probabilities: "ndarray") -> "Scoring":
        return cls(
            run=run,
            part=part,
            stored_ids=pack([item.image_id for item in items], "<i8"),
            stored_labels=pack([item.label for item in items], "<i2"),
            stored_probabilities=pack(probabilities, "<f4"),
        )

    @property
    def image_ids(self) -> "ndarray":
        return unpack(self.stored_ids, "<i8")

    @property
    def labels(self) -> "ndarray":
        return unpack(self.stored_labels, "<i2").astype("int64")

    @property
    def probabilities(self) -> "ndarray":
        return unpack(self.stored_probabilities, "<f4").reshape(len(self.labels), -1)


class Prediction(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="predictions", db_index=False)
    image = models.ForeignKey(Image, models.CASCADE, related_name="predictions")
    probabilities = models.BinaryField()  # One little-endian float32 for each of the run's classes.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "image"], name="one_prediction_per_image")]


class Loop(models.Model):
    """A project's model in the loop. It keeps one model, and makes no label sets or runs."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="loop")
    on = models.BooleanField(default=False)
    random_percent = models.PositiveSmallIntegerField(default=20)
    # [X, Y] for the project's classes in `positive`, or null for the majority.
    cutoffs = models.JSONField(null=True)
    positive = models.JSONField(null=True)
    recipe = models.CharField(max_length=60)
    image_size = models.PositiveSmallIntegerField(null=True)
    epochs = models.PositiveSmallIntegerField(null=True)

    model_file = models.CharField(max_length=120, blank=True)  # The latest round's.
    retrain = models.BooleanField(default=False)  # Staff asked for a round, or changed a setting.
    # What the last job found and did.
    retired = models.BigIntegerField(null=True)  # Null until a job has finished with these settings.
    waiting_for = models.TextField(blank=True)
    prevalence = models.JSONField(null=True)
    placed = models.PositiveIntegerField(default=0)


class Round(models.Model):
    """One training of a loop's model."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="rounds", db_index=False)
    number = models.PositiveIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)
    retired = models.BigIntegerField()
    votes = models.BigIntegerField()
    members = models.JSONField()  # For each of the model's outputs, the project's classes that it covers.
    learnt = models.JSONField()  # {class: images in training and validation}
    score = models.JSONField(null=True)  # On the random share, once that has labels.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="one_round_per_number")]


class Review(models.Model):
    """An image whose label a model doubted that had not trained on it. Labels are lists of the project's classes."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="reviews")
    image = models.OneToOneField(Image, models.CASCADE, related_name="review")
    round = models.PositiveIntegerField()
    crowd = models.JSONField()
    tally = models.TextField(default="")  # The image's, when the crowd's label was taken.
    predicted = models.JSONField()
    probability = models.FloatField()

    decision = models.JSONField(null=True)
    decided_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    decided_at = models.DateTimeField(null=True)
