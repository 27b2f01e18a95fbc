from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from aggregate.models import LabelSet
from annotate.models import Project
from mlrun.charts import learning_curves
from mlrun.models import Run
from mlrun.plan import PARTS
from mlrun.recipes import recipe_names
from mlrun.services import LIMITS, start_prediction, start_training
from studio.access import staff_page
from studio.forms import positive_choices, refusals_shown
from studio.scores import percent, shown_score

RUNS_PER_PAGE = 50


def _number(setting: str, label: Any, help_text: Any) -> forms.IntegerField:
    least, greatest = LIMITS[setting][1:]
    return forms.IntegerField(label=label, help_text=help_text, min_value=least, max_value=greatest, required=False)


class LabelSetField(forms.ModelChoiceField):
    def __init__(self, **options: Any) -> None:
        super().__init__(LabelSet.objects.none(), to_field_name="name", **options)

    def label_from_instance(self, label_set: Any) -> str:
        counts = ", ".join(f"{count:,} {name}" for name, count in label_set.counts_by_class.items())
        return f"{label_set.name} ({counts})"


class TrainingForm(forms.Form):
    BASIC = ("labels", "positive", "test", "select")

    labels = LabelSetField(label=gettext_lazy("Label set to learn from"), empty_label=None)
    positive = forms.ChoiceField(
        label=gettext_lazy("Positive class"),
        help_text=gettext_lazy("Choose one to train it against all the rest."),
        required=False,
    )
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
    recipe = forms.ChoiceField(
        label=gettext_lazy("Recipe"), choices=lambda: [(name, name) for name in recipe_names()], required=False
    )
    group_by = forms.CharField(
        label=gettext_lazy("Keep groups together"),
        help_text=gettext_lazy("Type “folder”, or a metadata key such as “device”, to score only on unseen groups."),
        required=False,
    )
    per_class = _number("per_class", gettext_lazy("Most images per class"), gettext_lazy("Empty takes them all."))
    image_size = _number("image_size", gettext_lazy("Image size in pixels"), gettext_lazy("Empty follows the images."))
    epochs = _number("epochs", gettext_lazy("Epochs"), gettext_lazy("Empty follows the number of images."))
    seed = _number("seed", gettext_lazy("Seed"), gettext_lazy("Decides the split and the training. Empty is 0."))

    def __init__(self, project: Project, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, field in self.fields.items():
            if isinstance(field, LabelSetField):
                field.queryset = project.label_sets.order_by("-pk")
            elif isinstance(field, forms.ChoiceField) and name == "positive":
                field.choices = [("", _("Keep the label set's classes")), *positive_choices(project)]


@staff_page
def run_list(request: HttpRequest, project: Project) -> HttpResponse:
    runs = project.runs.select_related("job", "label_set", "project").defer("curves", "mistakes").order_by("-pk")
    page = Paginator(runs, RUNS_PER_PAGE).get_page(request.GET.get("page"))
    rows = [(run, run.result and percent(run.result["accuracy"])) for run in page]
    return render(request, "studio/runs.html", {"project": project, "page": page, "rows": rows})


@staff_page
def new_run(request: HttpRequest, project: Project) -> HttpResponse:
    form = TrainingForm(project, request.POST or None, initial=request.GET.dict())
    if form.is_valid():
        with refusals_shown(form):
            options = dict(form.cleaned_data)
            return redirect(start_training(options.pop("labels"), **options))
    context = {"project": project, "form": form, "has_label_sets": project.label_sets.exists()}
    return render(request, "studio/run_form.html", context)


@staff_page
def run_page(request: HttpRequest, project: Project, run_id: int) -> HttpResponse:
    run = get_object_or_404(project.runs, pk=run_id)
    context = {"project": project, "run": run, "result": run.result, "charts": _charts(run)}
    if result := run.result:
        context |= {
            "held_out": shown_score(run.classes, result, run.mistakes["held_out"]),
            "test": run.test_set and shown_score(run.classes, result["test"], run.mistakes["test"]),
            "select": run.select_set and shown_score(run.classes, result["select"]),
            "split": [(name, [result["split"][part][name] for part in PARTS]) for name in run.classes],
            "predicted": run.predictions.count(),
        }
    return render(request, "studio/run.html", context)


@staff_page
def curves(request: HttpRequest, project: Project, run_id: int) -> HttpResponse:
    """The part of the run's page that is redrawn during the training."""
    run = get_object_or_404(project.runs, pk=run_id)
    return render(request, "studio/run_curves.html", {"run": run, "charts": _charts(run)})


@require_POST
@staff_page
def predict(request: HttpRequest, project: Project, run_id: int) -> HttpResponse:
    run = get_object_or_404(project.runs, pk=run_id)
    with refusals_shown(request):
        start_prediction(run)
    return redirect(run)


def _charts(run: Run) -> dict[str, Any]:
    return learning_curves(run.curves, run.result and run.result["chosen_epoch"])
