"""The `crowdcut` command, which is `python manage.py` in a checkout."""

import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line


def main() -> None:
    try:
        import crowdcut.settings  # noqa: F401  (Django would hide a bad setting behind "Unknown command".)
    except (ImproperlyConfigured, OSError) as error:
        sys.exit(f"Crowdcut cannot start: {error}")
    execute_from_command_line()
