from typing import Any

from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_in


class AnnotateConfig(AppConfig):
    name = "annotate"

    def ready(self) -> None:
        user_logged_in.connect(_adopt_guest)


def _adopt_guest(**signal: Any) -> None:
    from annotate.merging import adopt_guest  # It needs NumPy, and every command loads this module.

    adopt_guest(**signal)
