"""The options that `train`, `cross_validate` and `sweep` share."""

from typing import Any

from django.core.management.base import CommandParser

from mlrun.recipes import DEFAULT_RECIPE, recipe_names, recipe_options

SHARED = ("recipe", "positive", "group_by", "image_size", "epochs", "seed", "background")


def add_model_arguments(parser: CommandParser) -> None:
    add = parser.add_argument
    add("--recipe", metavar="R", help=f"one of: {', '.join(recipe_names())} (default: {DEFAULT_RECIPE})")
    add("--positive", metavar="P", help="a class or group to set against all the rest")
    add("--group-by", metavar="folder|KEY", help="score only on folders or metadata values that training never saw")
    add("--image-size", type=int, metavar="N", help="the input's side in pixels (default: from the images)")
    add("--epochs", type=int, metavar="N", help="default: the recipe's choice")
    add("--seed", type=int, metavar="N", help="default: 0")
    add_recipe_arguments(parser)


def add_run_arguments(parser: CommandParser) -> None:
    """For `train` and `cross_validate`. A sweep has `--size` in place of the limit."""
    parser.add_argument("--per-class", type=int, metavar="N", help="use at most N images of each class")
    add_model_arguments(parser)


def add_recipe_arguments(parser: CommandParser) -> None:
    for name, (option, recipes) in recipe_options().items():
        text = f"for {' and '.join(recipes)}: {option.help} (default: {option.default})"
        parser.add_argument(
            f"--{name}", dest=name, metavar="|".join(option.choices) or None, help=text.replace("%", "%%")
        )


def given_options(parsed: dict[str, Any]) -> dict[str, str]:
    return {name: parsed[name] for name in recipe_options() if parsed[name]}


def model_settings(parsed: dict[str, Any]) -> dict[str, Any]:
    """Turn the shared options into keyword arguments of the services."""
    return {**{key: parsed[key] for key in SHARED}, "options": given_options(parsed)}


def run_settings(parsed: dict[str, Any]) -> dict[str, Any]:
    return {**model_settings(parsed), "per_class": parsed["per_class"]}
