"""What the adaptive rule keeps. A project that never used it has none of these rows."""

from django.db import models

from annotate.models.images import Image
from annotate.models.projects import Project
from people.models import Volunteer


class CrowdFit(models.Model):
    """What was last fitted of a project's crowd as a whole. `AdaptiveRule` explains the figures."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="crowd_fit")
    vote_weight = models.FloatField()
    head_starts = models.JSONField()
    # The classes of the protected cut-off, if there was one, and the spread of their rates.
    members = models.JSONField()
    spread = models.JSONField()
    # How the project's queue stood.
    votes = models.BigIntegerField()
    last_change = models.BigIntegerField()
    fitted_at = models.DateTimeField()


class VoteShift(models.Model):
    """What one volunteer's vote for one class adds to each class's score, beyond a plain vote."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="vote_shifts", db_index=False)
    volunteer = models.ForeignKey(Volunteer, models.CASCADE, related_name="+")
    label = models.SmallIntegerField()
    shifts = models.BinaryField()  # An array of `annotate.judging.SHIFT_TYPE`.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "volunteer", "label"], name="one_shift_per_reply")]


class Verdict(models.Model):
    """The adaptive rule's last word on an image. Kept by `annotate.ledger`."""

    image = models.OneToOneField(Image, models.CASCADE, primary_key=True)
    # It retires at this many votes, unless the next ones make it less clear.
    needed = models.PositiveIntegerField()
    label = models.SmallIntegerField(null=True)  # A position in the project's classes; null for a tie.
    confidence = models.FloatField()
    # What it rests on: the image's tally, and the project's number and protected cut-off.
    tally = models.TextField(blank=True)
    ceiling = models.PositiveIntegerField()
    protected = models.TextField(blank=True)
