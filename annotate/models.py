from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from jobs.models import Job
from people.models import User, Volunteer


def scope_of(slug: str) -> str:
    """What marks a project's rows in the apps that know nothing of projects."""
    return f"project:{slug}"


def slug_of(scope: str) -> str:
    return scope.removeprefix(scope_of(""))


class Project(models.Model):
    """One question about many images."""

    class Kind(models.TextChoices):
        GRID = "grid", _("Click a grid")
        TAG = "tag", _("Tag single images")

    class Status(models.TextChoices):
        DRAFT = "draft", _("Draft")
        LIVE = "live", _("Live")
        PAUSED = "paused", _("Paused")
        ARCHIVED = "archived", _("Archived")

    slug = models.SlugField(max_length=60, unique=True)
    title = models.CharField(max_length=200)
    question = models.CharField(max_length=300)
    story = models.TextField(blank=True)
    preset = models.CharField(max_length=40, blank=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.LIVE)

    kind = models.CharField(max_length=10, choices=Kind)
    rows = models.PositiveSmallIntegerField(default=1)
    columns = models.PositiveSmallIntegerField(default=1)
    # Votes hold positions in this list, so it may be reworded or extended, never shortened or reordered.
    classes = models.JSONField()
    # False where the classes were collected from a file: their order then says nothing about the positive one.
    classes_in_order = models.BooleanField(default=True)
    # {name: [positions in `classes`]}
    groups = models.JSONField(default=dict, blank=True)
    votes_needed = models.PositiveIntegerField()

    symmetric = models.BooleanField(default=False)  # Flips and turns keep an image's class.
    stretch = models.BooleanField(default=False)  # The images are dim, so pages stretch their contrast.
    simulated = models.BooleanField(default=False)  # Some of its images or votes are.

    guests = models.BooleanField(default=False)
    private = models.BooleanField(default=False)
    members = models.ManyToManyField(User, related_name="private_projects", blank=True)
    managers = models.ManyToManyField(User, related_name="managed_projects", blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def get_absolute_url(self) -> str:
        return reverse("project", args=[self.slug])

    @property
    def scope(self) -> str:
        return scope_of(self.slug)

    @property
    def task_size(self) -> int:
        return self.rows * self.columns


class ProjectQueue(models.Model):
    """A project's queue. Whoever changes its images' votes or leases locks this row first."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="queue")
    last_turn = models.BigIntegerField(default=0)
    gold_images = models.PositiveIntegerField(default=0)


class Image(models.Model):
    class Withheld(models.TextChoices):
        GOLD = "gold"

    project = models.ForeignKey(Project, models.CASCADE, related_name="images", db_index=False)
    name = models.TextField()

    # The storage key of the original. Empty, like the hash, for an image known only by its votes.
    file = models.CharField(max_length=100, blank=True)
    pixel_hash = models.CharField(max_length=32, blank=True)
    width = models.PositiveIntegerField(default=0)
    height = models.PositiveIntegerField(default=0)
    metadata = models.JSONField(default=dict, blank=True)
    # The import of votes that recorded it, if one did.
    job = models.ForeignKey(Job, models.DO_NOTHING, null=True, db_index=False, db_constraint=False, related_name="+")

    # Kept by `annotate.ledger`, and nowhere else.
    tally = models.TextField(blank=True)
    counted = models.PositiveIntegerField(default=0)  # The tally's sum.
    leases = models.PositiveIntegerField(default=0)
    retired = models.BooleanField(default=False)
    withheld = models.CharField(max_length=10, choices=Withheld, blank=True)  # Why it is kept out of the queue.
    available = models.BooleanField(default=False)  # It can be handed out now.
    rank = models.BigIntegerField()  # Its fixed, random place in the main lane.
    turn = models.BigIntegerField(null=True)  # Its place in the side lane.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_image_per_name")]
        indexes = [
            models.Index(fields=["project", "rank"], condition=Q(available=True), name="main_lane"),
            models.Index(fields=["project", "turn"], condition=Q(turn__isnull=False), name="side_lane"),
            # Written once in an image's life, and it makes the cut-off page quick.
            models.Index(fields=["project", "tally", "rank"], condition=Q(retired=True), name="retired_by_tally"),
        ]


class Rendition(models.Model):
    """What browsers get of an image. It has a table of its own so that scans of images stay short."""

    image = models.OneToOneField(Image, models.CASCADE, primary_key=True)
    media_type = models.CharField(max_length=20)
    data = models.BinaryField()


class Participation(models.Model):
    """One volunteer in one project."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="participations", db_index=False)
    volunteer = models.ForeignKey(Volunteer, models.PROTECT, related_name="participations")
    # The volunteer needs no image that lies before these places in the two lanes.
    rank_cursor = models.BigIntegerField(default=0)
    turn_cursor = models.BigIntegerField(default=0)
    gold_cursor = models.BigIntegerField(default=0)
    answers = models.PositiveIntegerField(default=0)
    votes = models.PositiveIntegerField(default=0)  # Given in tasks: late ones and those on gold too.
    last_answered = models.BigIntegerField(null=True)  # The id of the one task that can be undone.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "volunteer"], name="one_participation")]


class Task(models.Model):
    class State(models.TextChoices):
        HELD = "held"
        LAPSED = "lapsed"  # Its leases are gone, but an answer is still welcome.
        ANSWERED = "answered"
        UNDONE = "undone"

    project = models.ForeignKey(Project, models.CASCADE, related_name="tasks", db_index=False)
    participation = models.ForeignKey(Participation, models.CASCADE, related_name="tasks", db_index=False)
    image_ids = models.JSONField()
    # For each gold image: [its position in `image_ids`, the classes that are right for it].
    gold = models.JSONField(default=list)
    replaces = models.OneToOneField("self", models.SET_NULL, null=True, related_name="replacement")
    state = models.CharField(max_length=10, choices=State, default=State.HELD)
    handed_at = models.DateTimeField()
    expires_at = models.DateTimeField(null=True)  # Set only while it is held.
    answered_at = models.DateTimeField(null=True)
    counted = models.PositiveIntegerField(default=0)
    feedback = models.JSONField(default=list)

    class Meta:
        indexes = [
            models.Index(fields=["participation", "state"], name="tasks_of_volunteer"),
            models.Index(fields=["project", "expires_at"], condition=Q(expires_at__isnull=False), name="held_tasks"),
        ]

    @property
    def leased_ids(self) -> list[int]:
        """Its images other than gold."""
        gold_positions = {position for position, _ in self.gold}
        return [image for position, image in enumerate(self.image_ids) if position not in gold_positions]


class Vote(models.Model):
    class Status(models.IntegerChoices):
        COUNTED = 0
        LATE = 1  # The image had all it needed. Counted if it reopens.
        UNDONE = 2
        REPEAT = 3  # The same person, as a guest or signed in, had voted on it earlier.
        UNCOUNTED = 4  # The imported file said that it did not count.
        UNSEEN = 5  # No vote: the image did not load. The row keeps it from coming back to this volunteer.

    STANDING = (Status.COUNTED, Status.LATE)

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

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["image", "volunteer", "standing"], name="one_vote_per_volunteer"),
            models.CheckConstraint(
                condition=Q(status__gt=1) | Q(standing__isnull=False, standing=True),
                name="counted_votes_stand",
            ),
        ]


class ImportedTally(models.Model):
    """Votes that came as counts. An image's latest row holds, and the one before if that import is taken back."""

    image = models.ForeignKey(Image, models.CASCADE, related_name="imported_tallies")
    job = models.ForeignKey(Job, models.PROTECT, related_name="+")
    tally = models.TextField(blank=True)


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
