from django.db import models

from annotate.models.images import Image
from annotate.models.projects import Project
from annotate.models.tasks import Participation


class Gold(models.Model):
    """An image of known class, to be mixed into tasks."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="gold", db_index=False)
    image = models.OneToOneField(Image, models.CASCADE)
    position = models.PositiveIntegerField()
    classes = models.JSONField()  # The positions of the classes that are right.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "position"], name="gold_in_order")]


class GoldAnswer(models.Model):
    """A volunteer's class for a gold image. It is no vote, and enters no tally."""

    participation = models.ForeignKey(Participation, models.CASCADE, related_name="gold_answers")
    image = models.ForeignKey(Image, models.CASCADE)
    label = models.SmallIntegerField(null=True)
    truth = models.SmallIntegerField()  # The first of the classes that were right.
    correct = models.BooleanField()
    created_at = models.DateTimeField()
