import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "crowdcut.settings")

app = Celery("crowdcut", include=["jobs.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
