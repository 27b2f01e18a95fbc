from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView

from crowdcut.views import healthz

urlpatterns = [
    path("", include("annotate.urls")),
    path("", include("people.urls")),
    path("", include("community.urls")),
    path("", include("studio.urls")),
    path("api/v1/schema/", SpectacularAPIView.as_view(), name="api-schema"),
    path("healthz", healthz, name="healthz"),
]

handler429 = "people.views.entrance.too_many_requests"
