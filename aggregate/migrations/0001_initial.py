import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("annotate", "0001_initial"),
        ("people", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="SkillSurvey",
            fields=[
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="annotate.project",
                    ),
                ),
                ("wanted", models.BooleanField(default=False)),
                ("taken_at", models.DateTimeField(null=True)),
                ("basis", models.JSONField(default=list)),
                ("alpha", models.FloatField(null=True)),
                ("wins", models.JSONField(default=list)),
                ("typical_task_s", models.FloatField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="ExpertSample",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=80)),
                ("size", models.PositiveIntegerField()),
                ("origin", models.JSONField()),
                ("strata", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="expert_samples",
                        to="annotate.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ExpertTask",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveIntegerField()),
                ("image_ids", models.JSONField()),
                ("strata", models.JSONField()),
                ("held_until", models.DateTimeField(null=True)),
                ("labels", models.JSONField(null=True)),
                ("answered_at", models.DateTimeField(null=True)),
                ("undone", models.BooleanField(default=False)),
                (
                    "expert",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "sample",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tasks", to="aggregate.expertsample"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LabelSet",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=80)),
                ("classes", models.JSONField()),
                ("members", models.JSONField()),
                ("counts", models.JSONField(default=list)),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("crowd", "the crowd's votes"),
                            ("expert", "an expert"),
                            ("file", "an imported file"),
                            ("truth", "the simulation's truth"),
                            ("model", "a model"),
                        ],
                        max_length=10,
                    ),
                ),
                ("origin", models.JSONField()),
                ("simulated", models.BooleanField(default=False)),
                ("unlabelled", models.PositiveIntegerField(default=0)),
                ("kept_share", models.FloatField(null=True)),
                ("frozen", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="label_sets", to="annotate.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Label",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("label", models.SmallIntegerField()),
                ("confidence", models.FloatField(null=True)),
                ("weight", models.FloatField(null=True)),
                (
                    "image",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="labels", to="annotate.image"
                    ),
                ),
                (
                    "label_set",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="labels",
                        to="aggregate.labelset",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="GoldChoice",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="annotate.project"
                    ),
                ),
                (
                    "label_set",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="gold_choice", to="aggregate.labelset"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="expertsample",
            name="label_set",
            field=models.OneToOneField(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="aggregate.labelset"
            ),
        ),
        migrations.CreateModel(
            name="Skill",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("votes", models.PositiveIntegerField()),
                ("abstentions", models.PositiveIntegerField()),
                ("compared", models.PositiveIntegerField()),
                ("agreement", models.FloatField(null=True)),
                ("kappa", models.FloatField(null=True)),
                ("gold_answers", models.PositiveIntegerField()),
                ("gold_accuracy", models.FloatField(null=True)),
                ("timed_tasks", models.PositiveIntegerField()),
                ("task_s", models.FloatField(null=True)),
                ("one_answer", models.BooleanField()),
                ("at_chance", models.BooleanField()),
                ("too_fast", models.BooleanField()),
                ("against_others", models.JSONField()),
                ("against_gold", models.JSONField()),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="skills",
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
        migrations.AddConstraint(
            model_name="labelset",
            constraint=models.UniqueConstraint(
                condition=models.Q(("frozen", True)), fields=("project", "name"), name="one_set_per_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="label",
            constraint=models.UniqueConstraint(fields=("label_set", "image"), name="one_label_per_image"),
        ),
        migrations.AddConstraint(
            model_name="expertsample",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="one_sample_per_name"),
        ),
        migrations.AddConstraint(
            model_name="skill",
            constraint=models.UniqueConstraint(fields=("project", "volunteer"), name="one_skill_per_volunteer"),
        ),
    ]
