"""What the staff pages' forms share."""

from collections.abc import Iterator
from contextlib import contextmanager

from django import forms
from django.contrib import messages
from django.http import HttpRequest

from annotate.classes import default_positive, named_categories
from annotate.models import Project
from files.errors import InputError


@contextmanager
def refusals_shown(place: forms.BaseForm | HttpRequest) -> Iterator[None]:
    """End the block at a service's refusal, and show it on the form, or as a message on the next page."""
    try:
        yield
    except InputError as error:
        if isinstance(place, forms.BaseForm):
            place.add_error(None, str(error))
        else:
            messages.error(place, str(error))


def positive_choices(project: Project) -> list[tuple[str, str]]:
    """The classes and groups that can be set against the rest, the likeliest first."""
    names = [each.name for each in named_categories(project) if len(each.members) < len(project.classes)]
    likeliest = default_positive(project) or next((name for name in project.groups if name in names), None)
    return [(name, name) for name in sorted(names, key=lambda name: name != likeliest)]
