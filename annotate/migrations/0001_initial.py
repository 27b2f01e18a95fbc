import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("jobs", "0001_initial"),
        ("people", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Project",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.SlugField(max_length=60, unique=True)),
                ("title", models.CharField(max_length=200)),
                ("question", models.CharField(max_length=300)),
                ("story", models.TextField(blank=True)),
                ("preset", models.CharField(blank=True, max_length=40)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("live", "Live"),
                            ("paused", "Paused"),
                            ("archived", "Archived"),
                            ("deleting", "Being deleted"),
                        ],
                        default="live",
                        max_length=10,
                    ),
                ),
                (
                    "kind",
                    models.CharField(choices=[("grid", "Click a grid"), ("tag", "Tag single images")], max_length=10),
                ),
                ("rows", models.PositiveSmallIntegerField(default=1)),
                ("columns", models.PositiveSmallIntegerField(default=1)),
                ("classes", models.JSONField()),
                ("classes_in_order", models.BooleanField(default=True)),
                ("groups", models.JSONField(blank=True, default=dict)),
                ("votes_needed", models.PositiveIntegerField()),
                (
                    "retirement",
                    models.CharField(
                        choices=[("fixed", "Fixed"), ("adaptive", "Adaptive")], default="fixed", max_length=10
                    ),
                ),
                ("protected", models.JSONField(blank=True, null=True)),
                ("symmetric", models.BooleanField(default=False)),
                ("stretch", models.BooleanField(default=False)),
                ("simulated", models.BooleanField(default=False)),
                ("guests", models.BooleanField(default=False)),
                ("private", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "managers",
                    models.ManyToManyField(blank=True, related_name="managed_projects", to=settings.AUTH_USER_MODEL),
                ),
                (
                    "members",
                    models.ManyToManyField(blank=True, related_name="private_projects", to=settings.AUTH_USER_MODEL),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Image",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("file", models.CharField(blank=True, max_length=100)),
                ("pixel_hash", models.CharField(blank=True, max_length=32)),
                ("width", models.PositiveIntegerField(default=0)),
                ("height", models.PositiveIntegerField(default=0)),
                ("metadata", models.JSONField(blank=True, default=dict)),
                ("tally", models.TextField(blank=True)),
                ("counted", models.PositiveIntegerField(default=0)),
                ("leases", models.PositiveIntegerField(default=0)),
                ("retired", models.BooleanField(default=False)),
                (
                    "withheld",
                    models.CharField(blank=True, choices=[("gold", "Gold"), ("archived", "Archived")], max_length=10),
                ),
                ("available", models.BooleanField(default=False)),
                ("rank", models.BigIntegerField()),
                ("turn", models.BigIntegerField(null=True)),
                (
                    "job",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="images",
                        to="annotate.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="CrowdFit",
            fields=[
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="crowd_fit",
                        serialize=False,
                        to="annotate.project",
                    ),
                ),
                ("vote_weight", models.FloatField()),
                ("head_starts", models.JSONField()),
                ("members", models.JSONField()),
                ("spread", models.JSONField()),
                ("votes", models.BigIntegerField()),
                ("last_change", models.BigIntegerField()),
                ("fitted_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="ProjectQueue",
            fields=[
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="queue",
                        serialize=False,
                        to="annotate.project",
                    ),
                ),
                ("last_turn", models.BigIntegerField(default=0)),
                ("last_change", models.BigIntegerField(default=0)),
                ("gold_images", models.PositiveIntegerField(default=0)),
                ("images", models.BigIntegerField(default=0)),
                ("retired", models.BigIntegerField(default=0)),
                ("open", models.BigIntegerField(default=0)),
                ("votes", models.BigIntegerField(default=0)),
                ("votes_on_open", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Rendition",
            fields=[
                (
                    "image",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="annotate.image",
                    ),
                ),
                ("media_type", models.CharField(max_length=20)),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Verdict",
            fields=[
                (
                    "image",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="annotate.image",
                    ),
                ),
                ("needed", models.PositiveIntegerField()),
                ("label", models.SmallIntegerField(null=True)),
                ("confidence", models.FloatField()),
                ("tally", models.TextField(blank=True)),
                ("ceiling", models.PositiveIntegerField()),
                ("protected", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="Gold",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveIntegerField()),
                ("classes", models.JSONField()),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="gold",
                        to="annotate.project",
                    ),
                ),
                ("image", models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, to="annotate.image")),
            ],
        ),
        migrations.CreateModel(
            name="ImportedTally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("tally", models.TextField(blank=True)),
                (
                    "image",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="imported_tallies",
                        to="annotate.image",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="jobs.job"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Participation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("rank_cursor", models.BigIntegerField(default=0)),
                ("turn_cursor", models.BigIntegerField(default=0)),
                ("gold_cursor", models.BigIntegerField(default=0)),
                ("answers", models.PositiveIntegerField(default=0)),
                ("votes", models.PositiveIntegerField(default=0)),
                ("last_answered", models.BigIntegerField(null=True)),
                ("excluded", models.BooleanField(default=False)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="participations",
                        to="annotate.project",
                    ),
                ),
                (
                    "volunteer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="participations",
                        to="people.volunteer",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="GoldAnswer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("label", models.SmallIntegerField(null=True)),
                ("truth", models.SmallIntegerField()),
                ("correct", models.BooleanField()),
                ("created_at", models.DateTimeField()),
                ("image", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="annotate.image")),
                (
                    "participation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="gold_answers",
                        to="annotate.participation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Task",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("image_ids", models.JSONField()),
                ("gold", models.JSONField(default=list)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("held", "Held"),
                            ("lapsed", "Lapsed"),
                            ("answered", "Answered"),
                            ("undone", "Undone"),
                        ],
                        default="held",
                        max_length=10,
                    ),
                ),
                ("handed_at", models.DateTimeField()),
                ("expires_at", models.DateTimeField(null=True)),
                ("answered_at", models.DateTimeField(null=True)),
                ("counted", models.PositiveIntegerField(default=0)),
                ("feedback", models.JSONField(default=list)),
                (
                    "participation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tasks",
                        to="annotate.participation",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tasks",
                        to="annotate.project",
                    ),
                ),
                (
                    "replaces",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="replacement",
                        to="annotate.task",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Vote",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("label", models.SmallIntegerField(null=True)),
                (
                    "status",
                    models.SmallIntegerField(
                        choices=[
                            (0, "Counted"),
                            (1, "Late"),
                            (2, "Undone"),
                            (3, "Repeat"),
                            (4, "Uncounted"),
                            (5, "Unseen"),
                            (6, "Excluded"),
                        ]
                    ),
                ),
                ("standing", models.BooleanField(null=True)),
                ("created_at", models.DateTimeField()),
                ("change", models.BigIntegerField()),
                (
                    "image",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="votes",
                        to="annotate.image",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="votes", to="annotate.project"
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="annotate.task",
                    ),
                ),
                (
                    "volunteer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="votes", to="people.volunteer"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="VoteImport",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("made_project", models.BooleanField(default=False)),
                ("question", models.TextField(blank=True)),
                ("wordings", models.JSONField(default=list)),
                (
                    "job",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="vote_imports", to="annotate.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ImportedOrigins",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("packed", models.BinaryField()),
                (
                    "vote_import",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="origins", to="annotate.voteimport"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="VoteShift",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("label", models.SmallIntegerField()),
                ("shifts", models.BinaryField()),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="vote_shifts",
                        to="annotate.project",
                    ),
                ),
                (
                    "volunteer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="people.volunteer"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DailyVotes",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateField()),
                ("votes", models.BigIntegerField()),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="daily_votes",
                        to="annotate.project",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("project", "day"), name="one_count_per_day")],
            },
        ),
        migrations.CreateModel(
            name="Placing",
            fields=[
                (
                    "image",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="placing",
                        serialize=False,
                        to="annotate.image",
                    ),
                ),
                ("rank", models.BigIntegerField()),
                (
                    "reason",
                    models.CharField(
                        choices=[
                            ("random", "Drawn for the random share"),
                            ("unsure", "The model was unsure"),
                            ("rare", "Likely to be of the rare class"),
                            ("sure", "The model was sure"),
                            ("unscored", "There was no model yet"),
                        ],
                        max_length=10,
                    ),
                ),
                ("round", models.PositiveIntegerField()),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="placings",
                        to="annotate.project",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="image",
            index=models.Index(condition=models.Q(("available", True)), fields=["project", "rank"], name="main_lane"),
        ),
        migrations.AddIndex(
            model_name="image",
            index=models.Index(
                condition=models.Q(("turn__isnull", False)), fields=["project", "turn"], name="side_lane"
            ),
        ),
        migrations.AddIndex(
            model_name="image",
            index=models.Index(
                condition=models.Q(("retired", True)),
                fields=["project", "tally", "rank", "withheld"],
                name="retired_by_tally",
            ),
        ),
        migrations.AddIndex(
            model_name="image",
            index=models.Index(
                condition=models.Q(("counted__gt", 0), ("retired", False)),
                fields=["project", "tally"],
                name="started_by_tally",
            ),
        ),
        migrations.AddIndex(
            model_name="image",
            index=models.Index(fields=["project", "id"], name="images_in_order"),
        ),
        migrations.AddConstraint(
            model_name="image",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="one_image_per_name"),
        ),
        migrations.AddConstraint(
            model_name="gold",
            constraint=models.UniqueConstraint(fields=("project", "position"), name="gold_in_order"),
        ),
        migrations.AddConstraint(
            model_name="participation",
            constraint=models.UniqueConstraint(fields=("project", "volunteer"), name="one_participation"),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(fields=["participation", "state"], name="tasks_of_volunteer"),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("expires_at__isnull", False)), fields=["project", "expires_at"], name="held_tasks"
            ),
        ),
        migrations.AddIndex(
            model_name="vote",
            index=models.Index(fields=["project", "change"], name="votes_by_change"),
        ),
        migrations.AddConstraint(
            model_name="vote",
            constraint=models.UniqueConstraint(
                fields=("image", "volunteer", "standing"), name="one_vote_per_volunteer"
            ),
        ),
        migrations.AddConstraint(
            model_name="vote",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("status__gt", 1), models.Q(("standing", True), ("standing__isnull", False)), _connector="OR"
                ),
                name="counted_votes_stand",
            ),
        ),
        migrations.AddConstraint(
            model_name="voteshift",
            constraint=models.UniqueConstraint(fields=("project", "volunteer", "label"), name="one_shift_per_reply"),
        ),
        migrations.AddIndex(
            model_name="placing",
            index=models.Index(fields=["project", "rank", "reason"], name="placings_in_order"),
        ),
    ]
