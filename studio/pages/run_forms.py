"""The forms that start a run, and the fields that they share with other pages."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregate.models import LabelSet
from annotate.models import Project
from mlrun.models import Run
from mlrun.recipes import DEFAULT_RECIPE, load_recipe, recipe_names
from mlrun.services import DEFAULT_FOLDS, DEFAULT_REPEATS, FOLD_LIMITS, LIMITS
from studio.forms import positive_choices


def number_field(
    limits: tuple[str, int, int], label: Any, help_text: Any = "", *, required: bool = False, initial: int | None = None
) -> forms.IntegerField:
    least, greatest = limits[1:]
    return forms.IntegerField(
        label=label, help_text=help_text, min_value=least, max_value=greatest, required=required, initial=initial
    )


def image_size_field() -> forms.IntegerField:
    label, help_text = gettext_lazy("Image size in pixels"), gettext_lazy("Empty leaves it to the recipe.")
    return number_field(LIMITS["image_size"], label, help_text)


def epochs_field() -> forms.IntegerField:
    return number_field(LIMITS["epochs"], gettext_lazy("Epochs"), gettext_lazy("Empty leaves it to the recipe."))


class LabelSetField(forms.ModelChoiceField):
    """A `ModelSettingsForm` gives it the project's label sets."""

    def __init__(self, **options: Any) -> None:
        super().__init__(LabelSet.objects.none(), to_field_name="name", **options)

    def label_from_instance(self, label_set: Any) -> str:
        counts = ", ".join(f"{count:,} {name}" for name, count in label_set.counts_by_class.items())
        return f"{label_set.name} ({counts})"


class RecipeForm(forms.Form):
    """A choice of recipe, for studio/run_recipes.html. The cleaned data has `recipe` and that recipe's `options`."""

    recipe = forms.ChoiceField(label=gettext_lazy("Recipe"), widget=forms.RadioSelect, required=False)

    def __init__(self, names: list[str], default: str, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.recipes, self.default = {name: load_recipe(name) for name in names}, default
        self.fields["recipe"].choices = [(name, name) for name in names]  # type: ignore[attr-defined]
        # Recipes may give one option different defaults, so each has fields of its own.
        for name, recipe in self.recipes.items():
            for key, option in recipe.options.items():
                shown: dict[str, Any] = {"label": key.capitalize(), "initial": option.default, "required": False}
                shown["help_text"] = f"{option.help[:1].upper()}{option.help[1:]}"
                self.fields[option_field(name, key)] = (
                    forms.ChoiceField(choices=[(choice, choice) for choice in option.choices], **shown)
                    if option.choices
                    else forms.CharField(max_length=200, **shown)
                )

    def shown_recipes(self) -> list[dict[str, Any]]:
        chosen = self["recipe"].value() if self["recipe"].value() in self.recipes else self.default
        return [
            {
                "name": name,
                "summary": recipe.summary,
                "chosen": name == chosen,
                "fields": [self[option_field(name, key)] for key in recipe.options],
            }
            for name, recipe in self.recipes.items()
        ]

    def other_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name != "recipe" and "." not in field.name]

    def clean(self) -> dict[str, Any]:
        typed = self.cleaned_data
        chosen = typed.get("recipe") or self.default
        options = {key: typed.get(option_field(chosen, key)) for key in self.recipes[chosen].options}
        return {name: value for name, value in typed.items() if "." not in name} | {
            "recipe": chosen,
            "options": options,
        }


def option_field(recipe: str, option: str) -> str:
    return f"{recipe}.{option}"


class ModelSettingsForm(RecipeForm):
    """What training, cross-validation and the sweep share, for studio/run_fields.html.

    The cleaned data has the names of the services' arguments. Fields that BASIC lacks come under "More settings".
    """

    BASIC: tuple[str, ...] = ("positive",)

    positive = forms.ChoiceField(
        label=gettext_lazy("Positive class"),
        help_text=gettext_lazy("Choose one to train it against all the rest."),
        required=False,
    )
    group_by = forms.CharField(
        label=gettext_lazy("Keep groups together"),
        help_text=gettext_lazy(
            "Type “folder”, or a metadata key such as “device”, to score only on unseen groups. "
            "The groups of a select or test set are then left out of training."
        ),
        required=False,
    )
    image_size = image_size_field()
    epochs = epochs_field()
    seed = number_field(
        LIMITS["seed"], gettext_lazy("Seed"), gettext_lazy("Decides the split and the training. Empty is 0.")
    )

    def __init__(self, project: Project, *args: Any, **kwargs: Any) -> None:
        super().__init__(recipe_names(), DEFAULT_RECIPE, *args, **kwargs)
        for name, field in self.fields.items():
            if isinstance(field, LabelSetField):
                field.queryset = project.label_sets.order_by("-pk")
            elif isinstance(field, forms.ChoiceField) and name == "positive":
                field.choices = [("", _("Keep the label set's classes")), *positive_choices(project)]

    def basic_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.BASIC]

    def more_fields(self) -> list[forms.BoundField]:
        return [field for field in self.other_fields() if field.name not in self.BASIC]

    def has_more_to_show(self) -> bool:
        return any(field.errors or field.value() not in (None, "", field.field.initial) for field in self.more_fields())


class RunForm(ModelSettingsForm):
    labels = LabelSetField(label=gettext_lazy("Label set to learn from"), empty_label=None)
    per_class = number_field(
        LIMITS["per_class"], gettext_lazy("Most images per class"), gettext_lazy("Empty takes them all.")
    )


class TrainingForm(RunForm):
    BASIC = ("labels", "positive", "test", "select")

    test = LabelSetField(
        label=gettext_lazy("Test set"),
        help_text=gettext_lazy("Trusted labels for the final score. Their images never enter the training."),
        empty_label=gettext_lazy("None"),
        required=False,
    )
    select = LabelSetField(
        label=gettext_lazy("Select set"),
        help_text=gettext_lazy("Other trusted labels, on which to choose a boundary without false positives."),
        empty_label=gettext_lazy("None"),
        required=False,
    )


class CrossValidationForm(RunForm):
    BASIC = ("labels", "positive", "folds", "repeats")

    folds = number_field(FOLD_LIMITS["folds"], gettext_lazy("Folds"), initial=DEFAULT_FOLDS)
    repeats = number_field(
        FOLD_LIMITS["repeats"],
        gettext_lazy("Rounds"),
        gettext_lazy("Each deals the folds anew, and trains a model for every fold."),
        initial=DEFAULT_REPEATS,
    )
    unstratified = forms.BooleanField(
        label=gettext_lazy("Deal the folds without regard to class"), required=False, initial=False
    )
    peek = forms.BooleanField(
        label=gettext_lazy("Also score every epoch on the test fold"),
        help_text=gettext_lazy("Shows how much choosing the epoch there would flatter. Nothing is chosen by it."),
        required=False,
        initial=False,
    )

    def clean(self) -> dict[str, Any]:
        settings = super().clean()
        settings["stratified"] = not settings.pop("unstratified")
        return settings


def initial_from(run: Run) -> Mapping[str, Any]:
    """Fill either form with a run's settings."""
    sets = {"labels": run.label_set, "select": run.select_set, "test": run.test_set}
    same = ("recipe", "positive", "group_by", "per_class", "image_size", "epochs", "peek")
    return {
        **{field: label_set.name for field, label_set in sets.items() if label_set},
        **{field: getattr(run, field) for field in same},
        **{option_field(run.recipe, key): value for key, value in run.options.items()},
        **({"folds": run.folds, "repeats": run.repeats} if run.is_cross_validation else {}),
        "seed": run.seed or None,
        "unstratified": not run.stratified,
    }
