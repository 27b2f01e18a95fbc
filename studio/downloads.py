"""Files as streamed responses."""

from collections.abc import Iterable, Iterator

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from files.output import MEDIA_TYPES, Rows, stream_table

# The quote is left open so that readers of CSV and JSON refuse the file.
FAILURE_MARK = b'"ERROR: the export failed here, and this file is incomplete.\n'


def download(pieces: Iterable[bytes], file_name: str) -> StreamingHttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, file_name), "Cache-Control": "no-store"}
    media_type = MEDIA_TYPES[file_name.rpartition(".")[2]]
    return StreamingHttpResponse(_marking_failure(pieces), content_type=media_type, headers=headers)


def download_table(table: Rows, name: str, file_format: str) -> StreamingHttpResponse:
    return download(stream_table(table, file_format), f"{name}.{file_format}")


def _marking_failure(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """The server breaks the transfer off at an error, but a proxy that speaks HTTP/1.0 would hide that."""
    try:
        yield from pieces
    except Exception:
        yield FAILURE_MARK
        raise
