from django.urls import path

from community import api, views

urlpatterns = [
    path("", views.home, name="home"),
    path("projects/<slug:slug>/", views.project, name="project"),
    path("leaderboards/", views.home, name="leaderboards"),
    path("me/", views.home, name="me"),
    path("me/data/", views.home, name="my-data"),
    path("api/v1/projects/<slug:slug>/marks/", api.MarkView.as_view(), name="api-marks"),
]
