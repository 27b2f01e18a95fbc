from django.db import models
from django.db.models import Q

from annotate.models.images import Image
from annotate.models.projects import Project
from annotate.models.tasks import Task
from jobs.models import Job
from people.models import Volunteer


class Vote(models.Model):
    class Status(models.IntegerChoices):
        COUNTED = 0
        LATE = 1  # The image had all it needed. Counted if it reopens.
        UNDONE = 2
        REPEAT = 3  # The same person, as a guest or signed in, had voted on it earlier.
        UNCOUNTED = 4  # The imported file said that it did not count.
        UNSEEN = 5  # No vote. It keeps from this volunteer an image that did not load, or that they had as gold.
        EXCLUDED = 6  # Its volunteer is.

    STANDING = (Status.COUNTED, Status.LATE, Status.EXCLUDED)

    project = models.ForeignKey(Project, models.CASCADE, related_name="votes")
    image = models.ForeignKey(Image, models.CASCADE, related_name="votes", db_index=False)
    volunteer = models.ForeignKey(Volunteer, models.PROTECT, related_name="votes")
    label = models.SmallIntegerField(null=True)  # A position in the project's classes; null abstains.
    status = models.SmallIntegerField(choices=Status)
    # True for the STANDING statuses, else null, which the unique constraint does not compare.
    standing = models.BooleanField(null=True)
    # The task or the import that it came from.
    task = models.ForeignKey(Task, models.DO_NOTHING, null=True, db_index=False, db_constraint=False, related_name="+")
    job = models.ForeignKey(Job, models.DO_NOTHING, null=True, db_index=False, db_constraint=False, related_name="+")
    created_at = models.DateTimeField()
    # Numbers the project's new and changed votes in the order of their commits, which ids do not on PostgreSQL.
    change = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["project", "change"], name="votes_by_change")]
        constraints = [
            models.UniqueConstraint(fields=["image", "volunteer", "standing"], name="one_vote_per_volunteer"),
            models.CheckConstraint(
                condition=Q(status__gt=1) | Q(standing__isnull=False, standing=True),
                name="counted_votes_stand",
            ),
        ]


class DailyVotes(models.Model):
    """How many of the votes that stand were cast on a day, in UTC."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="daily_votes", db_index=False)
    day = models.DateField()
    votes = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "day"], name="one_count_per_day")]


class ImportedTally(models.Model):
    """Votes that came as counts. An image's latest row holds, and the one before if that import is taken back."""

    image = models.ForeignKey(Image, models.CASCADE, related_name="imported_tallies")
    job = models.ForeignKey(Job, models.PROTECT, related_name="+")
    tally = models.TextField(blank=True)
