"""The API's one error shape: {"detail": a sentence, "code": a word for programs}."""

from collections.abc import Iterator
from typing import Any

from django.http import Http404
from rest_framework import exceptions, views
from rest_framework.response import Response

from files.errors import ConflictError, InputError


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, InputError):
        status = 409 if isinstance(error, ConflictError) else 400
        return Response({"detail": str(error), "code": error.code}, status=status)
    if isinstance(error, Http404):
        error = exceptions.NotFound()
    response = views.exception_handler(error, context)
    if response is not None:
        code = getattr(error, "default_code", "permission_denied")
        response.data = {"detail": " ".join(_sentences(response.data)), "code": code}
    return response


def _sentences(detail: Any, field: str = "") -> Iterator[str]:
    if isinstance(detail, dict):
        for key, value in detail.items():
            general = key in ("detail", "non_field_errors")
            yield from _sentences(value, field if general else f"{field}.{key}".lstrip("."))
    elif isinstance(detail, list):
        for item in detail:
            yield from _sentences(item, field)
    else:
        yield f"{field}: {detail}" if field else str(detail)
