"""Kinds of value that several requests take."""

from typing import Any

from rest_framework import serializers

from annotate.api import Serializer


class Whole(serializers.IntegerField):
    """A whole number that fits every database column and array. The services know the real limits."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"min_value": 0, "max_value": 2**31 - 1, **options})


class Long(Whole):
    """An id, a cursor or a seed."""

    def __init__(self, **options: Any) -> None:
        super().__init__(max_value=2**63 - 1, **options)


class Body(Serializer):
    """Refuses a field that it does not know, so that a misspelt setting cannot pass for its default."""

    def to_internal_value(self, data: Any) -> Any:
        known = [name for name, field in self.fields.items() if not field.read_only]
        if isinstance(data, dict) and (unknown := [name for name in data if name not in known]):
            advice = f"There is no such field. Use: {', '.join(known)}."
            raise serializers.ValidationError({unknown[0]: [advice]})
        return super().to_internal_value(data)
