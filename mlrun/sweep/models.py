from typing import TYPE_CHECKING

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from annotate.classes import name_of
from mlrun.packing import unpack

if TYPE_CHECKING:
    from numpy import ndarray

# For each image: its id, and its abstentions, its votes for the positive class and its other votes.
TALLY = [("image_id", "<i8"), ("counts", "<u4", 3)]
# For each image that a model learns from: its id, and the share of its votes that are for the positive class.
DRAWN = [("image_id", "<i8"), ("share", "<f4")]
# For each image of the select set: a model's probability of the positive class, and whether it was classed rightly.
JUDGED = [("probability", "<f4"), ("right", "?"), ("label", "u1")]


class Sweep(models.Model):
    """A search for the cut-offs that train the best model."""

    class By(models.TextChoices):
        ACCURACY = "accuracy", _("Accuracy")
        PURE = "pure", _("Pure recall")

    project = models.ForeignKey("annotate.Project", models.CASCADE, related_name="sweeps")
    select_set = models.ForeignKey("aggregate.LabelSet", models.RESTRICT, related_name="+")
    test_set = models.ForeignKey("aggregate.LabelSet", models.RESTRICT, null=True, related_name="+")
    job = models.OneToOneField("jobs.Job", models.PROTECT, related_name="sweep")
    created_at = models.DateTimeField(auto_now_add=True)

    members = models.JSONField()  # The project's classes that are positive. Their names may change.
    min_votes = models.PositiveIntegerField(null=True)
    per_class = models.PositiveIntegerField()
    by = models.CharField(max_length=10, choices=By)
    exhaustive = models.BooleanField()
    settings = models.JSONField()  # Those of `mlrun.services.new_run`, for every model.
    image_size = models.PositiveSmallIntegerField()  # As given, or as the recipe chose it.

    # For each pair: `x`, `y`, the [positives, negatives] `available`, and its `candidate`, or null for too few.
    pairs = models.JSONField()
    left_out = models.JSONField()
    forecast = models.TextField(blank=True)

    def get_absolute_url(self) -> str:
        return reverse("studio-sweep", args=[self.project.slug, self.pk])

    @property
    def positive(self) -> str:
        return name_of(self.project, self.members)

    @property
    def size(self) -> int:
        return 2 * self.per_class


class SweepTallies(models.Model):
    """The votes as they stood when a sweep began. They are large, and seldom read."""

    sweep = models.OneToOneField(Sweep, models.CASCADE, primary_key=True, related_name="tallies")
    stored = models.BinaryField()
    voted = models.PositiveIntegerField()  # The project's images with any vote.

    @property
    def rows(self) -> "ndarray":
        """TALLY, in order of id."""
        return unpack(self.stored, TALLY)


class Trial(models.Model):
    """One model of a sweep."""

    class Length(models.IntegerChoices):
        LAST_LAYER = 1
        SHORT = 2
        FULL = 3

    project = models.ForeignKey("annotate.Project", models.CASCADE, related_name="+")
    sweep = models.ForeignKey(Sweep, models.CASCADE, related_name="trials", db_index=False)
    # Pairs that draw the same images are one candidate, and `x` and `y` are the first of them.
    candidate = models.PositiveSmallIntegerField()
    x = models.PositiveSmallIntegerField()
    y = models.PositiveSmallIntegerField()
    fractions = models.BooleanField(default=False)  # It learns the shares of the votes in place of labels.
    length = models.PositiveSmallIntegerField(choices=Length)
    guide = models.BooleanField(default=False)  # The last layers of the others are fitted on top of it.
    stored_drawn = models.BinaryField()

    # These are written together, when the training is done.
    figures = models.JSONField(null=True)
    stored_judged = models.BinaryField(null=True)
    fitted = models.JSONField(default=dict)  # The fields of `Fitted`, but for the classifier.
    model_file = models.CharField(max_length=120, blank=True)  # Only of a model that may yet be needed.

    run = models.OneToOneField("mlrun.Run", models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["sweep", "candidate", "length"], name="one_trial_per_length")]

    @property
    def length_name(self) -> str:
        return self.Length(self.length).name.lower()

    @property
    def drawn(self) -> "ndarray":
        """DRAWN, shaped (2, per class): positives and negatives, each as training, validation and held-out part."""
        return unpack(self.stored_drawn, DRAWN).reshape(2, -1)

    @property
    def judged(self) -> "ndarray":
        assert self.stored_judged is not None
        return unpack(self.stored_judged, JUDGED)
