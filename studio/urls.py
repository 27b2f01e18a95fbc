from django.urls import include, path

from studio.api import jobs as jobs_api
from studio.pages import projects

pages = [
    path("", projects.overview, name="studio-overview"),
]

api = [
    path("jobs/<int:job_id>/", jobs_api.JobView.as_view(), name="api-job"),
    path("jobs/<int:job_id>/cancel/", jobs_api.CancelJobView.as_view(), name="api-job-cancel"),
]

urlpatterns = [
    path("studio/", projects.project_list, name="studio"),
    path("studio/projects/<slug:slug>/", include(pages)),
    path("api/v1/projects/<slug:slug>/", include(api)),
]
