"""JSON that every later step can cope with."""

from typing import IO, Any

import orjson
from rest_framework import exceptions, parsers

from files.limits import MAX_JSON_DEPTH


class JSONParser(parsers.JSONParser):
    """Also refuses lone surrogates, NUL and infinite numbers, which the databases cannot store."""

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        try:
            body = orjson.loads(stream.read())
        except orjson.JSONDecodeError as error:
            raise exceptions.ParseError(f"The body is not valid JSON in UTF-8: {error}.") from None
        if not isinstance(body, dict):
            raise exceptions.ParseError("The body must be a JSON object.")
        _check(body, MAX_JSON_DEPTH)
        return body


def _check(value: Any, levels_left: int) -> None:
    if isinstance(value, str):
        if "\0" in value:
            raise exceptions.ParseError("Text cannot hold a null character.")
    elif isinstance(value, dict | list):
        if not levels_left:
            raise exceptions.ParseError(f"JSON can be nested up to {MAX_JSON_DEPTH} levels deep.")
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            _check(item, levels_left - 1)
