"""Lists come a page at a time. A cursor holds its place whatever is added meanwhile, and costs the same anywhere."""

from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.exceptions import ValidationError
from rest_framework.pagination import Cursor, CursorPagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView


class Pages(CursorPagination):
    page_size, max_page_size = 100, 1000
    page_size_query_param = "page_size"
    page_size_query_description = f"Up to {max_page_size}; {page_size} if not given."
    cursor_query_description = "Follow `next` and `previous` rather than set this."
    invalid_cursor_message = "This cursor did not come from `next` or `previous`."

    def decode_cursor(self, request: Request) -> Cursor | None:
        cursor = super().decode_cursor(request)
        position = str(cursor.position) if cursor and cursor.position is not None else "0"
        if not (position.isascii() and position.isdigit() and len(position) < 19):
            raise ValidationError(self.invalid_cursor_message)
        return cursor


class Listing(APIView):
    pagination_class = Pages

    def page(
        self, rows: QuerySet[Any], output: type[serializers.BaseSerializer[Any]], *, order: str = "pk", **context: Any
    ) -> Response:
        """`order` is a whole number that is unique among the rows."""
        pages = self.pagination_class()
        pages.ordering = order
        shown = pages.paginate_queryset(rows, self.request, self)
        return pages.get_paginated_response(output(shown, many=True, context=context).data)
