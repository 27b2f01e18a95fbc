from django.urls import path

from community import api, views

urlpatterns = [
    path("", views.home, name="home"),
    path("projects/<slug:slug>/", views.project, name="project"),
    path("projects/<slug:slug>/pictures/<str:signed_key>", views.picture, name="picture"),
    path("leaderboards/", views.leaderboards, name="leaderboards"),
    path("me/", views.me, name="me"),
    path("me/data/", views.my_data, name="my-data"),
    path("me/stars/<int:mark_id>/remove/", views.unstar, name="unstar"),
    path("api/v1/projects/<slug:slug>/marks/", api.MarkView.as_view(), name="api-marks"),
]
