from django.db import models
from django.utils.translation import gettext_lazy as _

from annotate.models import Image, Project
from people.models import Volunteer


class Mark(models.Model):
    """A star, which is the volunteer's own, or a flag, which is for staff."""

    class Kind(models.TextChoices):
        STAR = "star", _("Star")
        BROKEN = "broken", _("Broken")
        INTERESTING = "interesting", _("Interesting")

    project = models.ForeignKey(Project, models.CASCADE, related_name="marks")
    image = models.ForeignKey(Image, models.CASCADE, related_name="marks")
    volunteer = models.ForeignKey(Volunteer, models.CASCADE, related_name="marks", db_index=False)
    kind = models.CharField(max_length=12, choices=Kind)
    reviewed = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["volunteer", "image", "kind"], name="one_mark_of_a_kind")]


class EditedGuide(models.Model):
    """What staff made of a project's tutorial and field guide. Both are lists of `community.guides.Section`."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True)
    steps = models.JSONField()
    classes = models.JSONField()


class Score(models.Model):
    """One volunteer's week in one project, as `community.core.points` measures it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="scores")
    volunteer = models.ForeignKey(Volunteer, models.CASCADE, related_name="scores", db_index=False)
    week = models.DateField(db_index=True)  # Its Monday.
    excess = models.FloatField()
    variance = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["volunteer", "project", "week"], name="one_score_a_week")]


class Scoring(models.Model):
    """The one row that says how far the scores have got."""

    last_vote = models.BigIntegerField()
    last_gold_answer = models.BigIntegerField()
    last_task = models.BigIntegerField()
    refreshed_at = models.DateTimeField()
    rebuilt_at = models.DateTimeField()
