"""The recipes registered in the setting CROWDCUT_RECIPES."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.utils.module_loading import import_string

from files.errors import InputError
from mlrun.core.recipe import Recipe

DEFAULT_RECIPE = "compact"
STANDARD_ERROR = 2


def recipe_names() -> list[str]:
    return list(settings.CROWDCUT_RECIPES)


def check_recipe(name: str) -> None:
    if name not in recipe_names():
        raise InputError(f"There is no recipe {name!r}. Use one of: {', '.join(recipe_names())}.")


def load_recipe(name: str) -> Recipe:
    """Import a recipe and its libraries, which takes seconds. Web processes never call this."""
    check_recipe(name)
    with _muted_standard_error():
        return import_string(settings.CROWDCUT_RECIPES[name])()


@contextmanager
def _muted_standard_error() -> Iterator[None]:
    """TensorFlow's C++ prints notes on the hardware before it reads its log level. Exceptions still arrive."""
    original = os.dup(STANDARD_ERROR)
    null = os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(null, STANDARD_ERROR)
        yield
    finally:
        os.dup2(original, STANDARD_ERROR)
        os.close(original)
        os.close(null)
