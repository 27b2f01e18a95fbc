"""The `crowdcut` command, which is `python manage.py` in a checkout."""

import gc
import sys

YOUNG_OBJECTS = 25_000  # With Python's 700, a batch of rows sets off many searches for garbage.


def main() -> None:
    # Start-up makes many objects that live to the end. Searching them for garbage would only slow it.
    gc.disable()
    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line

    try:
        django.setup()  # Left to Django, a bad setting would show as "Unknown command".
    except (ImproperlyConfigured, OSError) as error:
        sys.exit(f"Crowdcut cannot start: {error}")
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS)
    gc.enable()
    if sys.argv[1:] in ([], ["-h"], ["--help"], ["help"]):
        print(_overview())
        return
    try:
        execute_from_command_line()
    except Exception as error:  # Django's own commands leave an outage unexplained.
        from jobs.command import explain

        if sentence := explain(error):
            sys.exit(sentence)
        raise
    gc.freeze()  # Or Python would search for garbage on its way out.


def _overview() -> str:
    """List Crowdcut's own commands. Django's list would bury them among those of the libraries."""
    from django.conf import settings
    from django.core.management import get_commands, load_command_class

    own_apps = settings.CROWDCUT_APPS
    summaries = {name: load_command_class(app, name).help for name, app in get_commands().items() if app in own_apps}
    lines = [f"  {name:21}{summary.partition('. ')[0].rstrip('.')}." for name, summary in sorted(summaries.items())]
    return "\n".join(["Usage: crowdcut COMMAND [--help]", "", *lines])
