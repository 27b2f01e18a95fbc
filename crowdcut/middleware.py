from django.conf import settings
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.middleware.gzip import GZipMiddleware


class CompressStaticFiles(GZipMiddleware):
    """Gzips script and style as they are sent, so that there is no build step. Tasks' pictures would not shrink."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        if response.status_code != 200 or not request.path.startswith(settings.STATIC_URL):
            return response
        tag = response["ETag"]
        response = super().process_response(request, response)
        response["ETag"] = tag  # WhiteNoise would not recognise the weakened one.
        return response
