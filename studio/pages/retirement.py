"""Choosing the retirement rule, with a replay that shows beforehand what the adaptive one would do."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Avg
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregate.label_sets import find_label_set
from aggregate.replaying import default_ceiling, last_replay, start_replay
from aggregate.verdicts import freeze_verdicts
from annotate.judging import MAX_PROTECTED_PERCENT
from annotate.models import CrowdFit, Project
from annotate.projects import MAX_VOTES
from annotate.retirement import change_rule, protected_cutoff
from annotate.votes_needed import last_recount
from studio.access import staff_page
from studio.forms import positive_choices, refusals_shown


class ActionForm(forms.Form):
    """One of the page's forms. The button that was pressed names it by its `action`."""

    action = ""

    def __init__(self, request: HttpRequest, project: Project) -> None:
        super().__init__(request.POST if self.action in request.POST else None)
        self.project = project

    def perform(self) -> str:
        """Do it, and return what to tell the user."""
        raise NotImplementedError


class RuleForm(ActionForm):
    action = "save"
    rule = forms.ChoiceField(
        label=gettext_lazy("An image retires"),
        widget=forms.RadioSelect,
        choices=[
            (Project.Retirement.FIXED, gettext_lazy("Fixed: when it has the full number of votes")),
            (Project.Retirement.ADAPTIVE, gettext_lazy("Adaptive: as soon as its label is sure enough")),
        ],
    )
    percent = forms.IntegerField(
        label=gettext_lazy("From this % of votes"), required=False, min_value=1, max_value=MAX_PROTECTED_PERCENT
    )

    def __init__(self, request: HttpRequest, project: Project) -> None:
        super().__init__(request, project)
        name, percent = next(iter(protected_cutoff(project).items()), ("", None))
        choices = {"": _("None"), **dict(positive_choices(project))} | ({name: name} if name else {})
        self.fields["protected"] = forms.ChoiceField(label=_("Protected class"), choices=choices, required=False)
        self.initial = {"rule": project.retirement, "protected": name, "percent": percent}

    def clean(self) -> None:
        if self.cleaned_data.get("protected") and not self.data.get("percent"):
            self.add_error("percent", _("Say from which percentage of votes the class is protected."))

    def perform(self) -> str:
        data = self.cleaned_data
        change_rule(
            self.project, data["rule"], cutoff={data["protected"]: data["percent"]} if data["protected"] else {}
        )
        return _("The rule holds from now on. A job is recounting the images.")


class ReplayForm(ActionForm):
    action = "replay"
    votes = forms.IntegerField(label=gettext_lazy("Full number of votes"), min_value=1, max_value=MAX_VOTES)

    def __init__(self, request: HttpRequest, project: Project) -> None:
        super().__init__(request, project)
        names = project.label_sets.order_by("name").values_list("name", flat=True)
        choices = {"": _("The majority of all votes"), **{name: name for name in names}}
        self.fields["truth"] = forms.ChoiceField(label=_("Compare with"), choices=choices, required=False)
        self.initial = {"votes": default_ceiling(project)}

    def perform(self) -> str:
        name = self.cleaned_data["truth"]
        truth = find_label_set(self.project, name) if name else None
        start_replay(self.project, truth=truth, ceiling=self.cleaned_data["votes"])
        return ""


class FreezeForm(ActionForm):
    action = "freeze"
    name = forms.CharField(label=gettext_lazy("Name of the label set"), max_length=80)

    def perform(self) -> str:
        label_set = freeze_verdicts(self.project, self.cleaned_data["name"])
        return _("The label set %(name)s is frozen.") % {"name": label_set.name}


@staff_page
def retirement(request: HttpRequest, project: Project) -> HttpResponse:
    context: dict[str, Any] = {"project": project}
    for kind in (RuleForm, ReplayForm, FreezeForm):
        form = context[f"{kind.action}_form"] = kind(request, project)
        if form.is_valid():
            with refusals_shown(form):
                if message := form.perform():
                    messages.success(request, message)
                return redirect("studio-label-sets" if kind is FreezeForm else "studio-retirement", project.slug)
    replay = last_replay(project)
    context |= {"recount": last_recount(project), "replay": replay}
    if replay and replay.result:
        context["outcome"] = _outcome(replay.result)
    if project.is_adaptive:
        context["fit"] = CrowdFit.objects.filter(project=project).first()
        context["mean_votes"] = project.images.filter(retired=True).aggregate(mean=Avg("counted"))["mean"]
    return render(request, "studio/retirement.html", context)


def _outcome(result: dict[str, Any]) -> dict[str, Any]:
    fixed, adaptive = result["rules"]["fixed"], result["rules"]["adaptive"]
    commonest = 100 * max(result["counts"].values()) / result["images"]
    recalls = [
        (name, result["counts"][name], 100 * recall, 100 * adaptive["recall"][name])
        for name, recall in fixed["recall"].items()
    ]
    return {
        **result,
        "saved": 100 * (1 - adaptive["votes_per_image"] / fixed["votes_per_image"]),
        "accuracies": [100 * fixed["accuracy"], 100 * adaptive["accuracy"]],
        "commonest": commonest,
        "recalls": recalls,
    }
