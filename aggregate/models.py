from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from annotate.classes import Category
from annotate.models import Image, Project
from people.models import User, Volunteer


class FrozenSets(models.Manager["LabelSet"]):
    def get_queryset(self) -> models.QuerySet["LabelSet"]:
        return super().get_queryset().filter(frozen=True)


class LabelSet(models.Model):
    """A named, frozen table of image → class, with how it was made."""

    class Source(models.TextChoices):
        CROWD = "crowd", _("the crowd's votes")
        EXPERT = "expert", _("an expert")
        FILE = "file", _("an imported file")
        TRUTH = "truth", _("the simulation's truth")
        MODEL = "model", _("a model")

    project = models.ForeignKey(Project, models.CASCADE, related_name="label_sets")
    name = models.CharField(max_length=80)
    # Three lists in step: each class's name, the project's classes that it covers, and its number of images.
    classes = models.JSONField()
    members = models.JSONField()
    counts = models.JSONField(default=list)
    source = models.CharField(max_length=10, choices=Source)
    # {"method", "description", and the method's settings; "positive" where one class was set against the rest}
    origin = models.JSONField()
    simulated = models.BooleanField(default=False)
    unlabelled = models.PositiveIntegerField(default=0)  # Images that were looked at and got no label.
    # The share of the project's voted images that got a label. Null where the labels do not come from votes.
    kept_share = models.FloatField(null=True)
    # False while its labels are being written. `objects` and `project.label_sets` show only frozen sets.
    frozen = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = FrozenSets()
    with_drafts = models.Manager["LabelSet"]()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "name"], condition=Q(frozen=True), name="one_set_per_name")
        ]

    @property
    def categories(self) -> list[Category]:
        return [Category(name, tuple(members)) for name, members in zip(self.classes, self.members, strict=True)]

    @property
    def class_counts(self) -> list[tuple[str, int]]:
        """Pairs, because in a template a class called "items" would hide a dict's method."""
        return list(zip(self.classes, self.counts, strict=True))

    @property
    def counts_by_class(self) -> dict[str, int]:
        return dict(self.class_counts)

    @property
    def size(self) -> int:
        return sum(self.counts)


class Label(models.Model):
    label_set = models.ForeignKey(LabelSet, models.CASCADE, related_name="labels", db_index=False)
    image = models.ForeignKey(Image, models.PROTECT, related_name="labels")
    label = models.SmallIntegerField()  # A position in the label set's classes.
    confidence = models.FloatField(null=True)
    # How many images of the project this one stands for, where the set was drawn per vote percentage.
    weight = models.FloatField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["label_set", "image"], name="one_label_per_image")]


class GoldChoice(models.Model):
    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    label_set = models.OneToOneField(LabelSet, models.PROTECT, related_name="gold_choice")


class ExpertSample(models.Model):
    """Images drawn for staff to label, blind to the votes. Frozen, it becomes the label set of its name."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="expert_samples")
    name = models.CharField(max_length=80)
    size = models.PositiveIntegerField()
    origin = models.JSONField()
    # For a sample drawn per vote percentage: {percentage: how many of the project's images have it}.
    strata = models.JSONField(default=dict)
    label_set = models.OneToOneField(LabelSet, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_sample_per_name")]


class ExpertTask(models.Model):
    sample = models.ForeignKey(ExpertSample, models.CASCADE, related_name="tasks")
    position = models.PositiveIntegerField()
    image_ids = models.JSONField()
    strata = models.JSONField()  # Each image's key in the sample's `strata`, or null.
    expert = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    held_until = models.DateTimeField(null=True)
    labels = models.JSONField(null=True)  # Positions in the project's classes; null where the expert gave none.
    answered_at = models.DateTimeField(null=True)
    undone = models.BooleanField(default=False)  # It came back under a new id.


class Skill(models.Model):
    """One volunteer's stored figures in one project, kept by `aggregate.skills`."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="skills", db_index=False)
    volunteer = models.ForeignKey(Volunteer, models.CASCADE, related_name="+")
    votes = models.PositiveIntegerField()  # Those that stand: late ones, and an excluded volunteer's, too.
    abstentions = models.PositiveIntegerField()
    # Against the majority of the other votes on the same images.
    compared = models.PositiveIntegerField()
    agreement = models.FloatField(null=True)
    kappa = models.FloatField(null=True)
    gold_answers = models.PositiveIntegerField()
    gold_accuracy = models.FloatField(null=True)
    timed_tasks = models.PositiveIntegerField()
    task_s = models.FloatField(null=True)  # The median.
    # Signs of blind clicking.
    one_answer = models.BooleanField()
    at_chance = models.BooleanField()
    too_fast = models.BooleanField()
    # The cells of two confusion matrices that are not zero, each as [row, column, answers].
    against_others = models.JSONField()
    against_gold = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "volunteer"], name="one_skill_per_volunteer")]


class SkillSurvey(models.Model):
    """When a project's skills were last worked out, and the figures of its crowd as a whole."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    wanted = models.BooleanField(default=False)  # Staff have looked, and found it out of date.
    taken_at = models.DateTimeField(null=True)
    basis = models.JSONField(default=list)  # Running totals of the project, of which one moves with any change.
    alpha = models.FloatField(null=True)
    wins = models.JSONField(default=list)  # As `aggregate.core.agreement.winning_votes` gives them.
    typical_task_s = models.FloatField(null=True)
