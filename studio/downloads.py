"""Files as streamed responses."""

from collections.abc import Iterable

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from files.output import MEDIA_TYPES, Rows, stream_table


def download(pieces: Iterable[bytes], file_name: str) -> StreamingHttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, file_name), "Cache-Control": "no-store"}
    return StreamingHttpResponse(pieces, content_type=MEDIA_TYPES[file_name.rpartition(".")[2]], headers=headers)


def download_table(table: Rows, name: str, file_format: str) -> StreamingHttpResponse:
    return download(stream_table(table, file_format), f"{name}.{file_format}")
