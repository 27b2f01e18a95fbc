from django.urls import include, path

from people import views

urlpatterns = [
    path("accounts/", include("allauth.account.urls")),
    path("invitations/<slug:key>/", views.follow_invitation, name="invitation"),
]
