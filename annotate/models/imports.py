from django.db import models

from annotate.models.projects import Project
from jobs.models import Job


class VoteImport(models.Model):
    """What a later import, or this one's rollback, needs to know of an import of votes."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="vote_imports")
    job = models.OneToOneField(Job, models.DO_NOTHING, db_constraint=False, related_name="+")
    made_project = models.BooleanField(default=False)
    # Where the file was another tool's export: which question it took, and in which words that was asked.
    question = models.TextField(blank=True)
    wordings = models.JSONField(default=list)


class ImportedOrigins(models.Model):
    """The numbers that some of an import's votes had in their file, so that a later export adds only its new ones."""

    vote_import = models.ForeignKey(VoteImport, models.CASCADE, related_name="origins")
    packed = models.BinaryField()
