from celery import Celery

app = Celery("crowdcut", include=["jobs.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
