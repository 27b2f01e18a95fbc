from django.db import models
from django.utils.translation import gettext_lazy as _

from annotate.models.images import Image
from annotate.models.projects import Project


class Placing(models.Model):
    """Why an image was moved up the main lane. Once volunteers have reached it, this is why it was served."""

    class Reason(models.TextChoices):
        RANDOM = "random", _("Drawn for the random share")
        UNSURE = "unsure", _("The model was unsure")
        RARE = "rare", _("Likely to be of the rare class")
        SURE = "sure", _("The model was sure")
        UNSCORED = "unscored", _("There was no model yet")

    BY_MODEL = (Reason.UNSURE, Reason.RARE, Reason.SURE)

    project = models.ForeignKey(Project, models.CASCADE, related_name="placings", db_index=False)
    image = models.OneToOneField(Image, models.CASCADE, primary_key=True, related_name="placing")
    rank = models.BigIntegerField()  # The image's own, repeated so that an index finds what nobody has reached.
    reason = models.CharField(max_length=10, choices=Reason)
    round = models.PositiveIntegerField()  # The round whose model chose it; 0 before the first.

    class Meta:
        indexes = [models.Index(fields=["project", "rank", "reason"], name="placings_in_order")]
