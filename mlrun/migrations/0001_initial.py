import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("aggregate", "0001_initial"),
        ("annotate", "0001_initial"),
        ("jobs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Loop",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("on", models.BooleanField(default=False)),
                ("random_percent", models.PositiveSmallIntegerField(default=20)),
                ("cutoffs", models.JSONField(null=True)),
                ("positive", models.JSONField(null=True)),
                ("recipe", models.CharField(max_length=60)),
                ("image_size", models.PositiveSmallIntegerField(null=True)),
                ("epochs", models.PositiveSmallIntegerField(null=True)),
                ("model_file", models.CharField(blank=True, max_length=120)),
                ("retrain", models.BooleanField(default=False)),
                ("retired", models.BigIntegerField(null=True)),
                ("waiting_for", models.TextField(blank=True)),
                ("prevalence", models.JSONField(null=True)),
                ("placed", models.PositiveIntegerField(default=0)),
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="loop", to="annotate.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("round", models.PositiveIntegerField()),
                ("crowd", models.JSONField()),
                ("tally", models.TextField(default="")),
                ("predicted", models.JSONField()),
                ("probability", models.FloatField()),
                ("decision", models.JSONField(null=True)),
                ("decided_at", models.DateTimeField(null=True)),
                (
                    "decided_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "image",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="review", to="annotate.image"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="reviews", to="annotate.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("recipe", models.CharField(max_length=60)),
                ("classes", models.JSONField()),
                ("members", models.JSONField()),
                ("positive", models.TextField(blank=True)),
                ("symmetric", models.BooleanField()),
                ("seed", models.PositiveBigIntegerField()),
                ("per_class", models.PositiveIntegerField(null=True)),
                ("group_by", models.TextField(blank=True)),
                ("image_size", models.PositiveSmallIntegerField(null=True)),
                ("epochs", models.PositiveSmallIntegerField(null=True)),
                ("curves", models.JSONField(default=list)),
                ("result", models.JSONField(null=True)),
                ("mistakes", models.JSONField(default=dict)),
                ("model_file", models.CharField(blank=True, max_length=120)),
                ("predicted_at", models.DateTimeField(null=True)),
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="run", to="jobs.job"
                    ),
                ),
                (
                    "label_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="runs", to="aggregate.labelset"
                    ),
                ),
                (
                    "prediction_job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="jobs.job"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="annotate.project"
                    ),
                ),
                (
                    "select_set",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="aggregate.labelset",
                    ),
                ),
                (
                    "test_set",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="aggregate.labelset",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Round",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("retired", models.BigIntegerField()),
                ("votes", models.BigIntegerField()),
                ("members", models.JSONField()),
                ("learnt", models.JSONField()),
                ("score", models.JSONField(null=True)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rounds",
                        to="annotate.project",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("project", "number"), name="one_round_per_number")],
            },
        ),
        migrations.CreateModel(
            name="Prediction",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("probabilities", models.BinaryField()),
                (
                    "image",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="predictions", to="annotate.image"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="predictions",
                        to="mlrun.run",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("run", "image"), name="one_prediction_per_image")],
            },
        ),
    ]
