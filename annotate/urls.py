from django.urls import path

from annotate import api, views

urlpatterns = [
    path("projects/<slug:slug>/label/", views.label, name="label"),
    path("api/v1/projects/<slug:slug>/next/", api.NextView.as_view(), name="api-next"),
    path("api/v1/projects/<slug:slug>/answers/", api.AnswerView.as_view(), name="api-answers"),
    path("api/v1/projects/<slug:slug>/undo/", api.UndoView.as_view(), name="api-undo"),
]
