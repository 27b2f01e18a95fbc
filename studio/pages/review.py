"""The images on which the crowd and the model disagree."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from annotate.classes import name_of
from annotate.core import tallies
from annotate.models import Project
from annotate.pictures import data_urls
from files.errors import ConflictError
from mlrun.loop import review
from mlrun.loop.labels import categories_of
from mlrun.loop.services import loop_of
from mlrun.models import Review
from studio.access import staff_page
from studio.forms import refusals_shown
from studio.scores import percent

REVIEWS_PER_PAGE = 24


class DecisionForm(forms.Form):
    image = forms.IntegerField()
    label = forms.CharField(required=False)  # Empty takes the decision back.


class FreezeForm(forms.Form):
    name = forms.CharField(label=gettext_lazy("Name of the label set"))
    with_crowd = forms.BooleanField(
        label=gettext_lazy("Add the crowd’s labels for all other retired images"), required=False, initial=True
    )


@staff_page
def queue(request: HttpRequest, project: Project) -> HttpResponse:
    show_decided = request.GET.get("show") == "decided"
    if (form := DecisionForm(request.POST)).is_valid():
        with refusals_shown(request):
            messages.success(request, _store(request, project, **form.cleaned_data))
        return redirect(request.get_full_path())
    decided = review.decided(project)
    listed = decided.order_by("-decided_at") if show_decided else review.pending(project).order_by("-probability", "pk")
    page = Paginator(listed.select_related("image", "decided_by"), REVIEWS_PER_PAGE).get_page(request.GET.get("page"))
    pictures, choices = data_urls(row.image_id for row in page), [each.name for each in categories_of(loop_of(project))]
    context = {
        "project": project,
        "page": page,
        "rows": [{**_shown(project, row), "url": pictures.get(row.image_id)} for row in page],
        "choices": choices,
        "show_decided": show_decided,
        "decisions": decided.count(),
        "freeze_form": FreezeForm(label_suffix=""),
    }
    return render(request, "studio/review.html", context)


@staff_page
@require_POST
def freeze(request: HttpRequest, project: Project) -> HttpResponse:
    with refusals_shown(request):
        name, with_crowd = request.POST.get("name", "").strip(), "with_crowd" in request.POST
        review.freeze_decisions(project, name, with_crowd=with_crowd)
        messages.success(request, _("The label set %(name)s is frozen.") % {"name": name})
        return redirect("studio-label-sets", project.slug)
    return redirect("studio-review", project.slug)


def _store(request: HttpRequest, project: Project, image: int, label: str) -> str:
    row = project.reviews.filter(image__pk=image).first()
    if row is None:
        raise ConflictError(_("That image has left the queue: a newer model agrees with the crowd."))
    if not label:
        review.reopen(row)
        return _("%(image)s waits for review again.") % {"image": row.image.name}
    review.decide(row, label, user_id=request.user.pk)
    return _("%(image)s is labelled %(label)s.") % {"image": row.image.name, "label": label}


def _shown(project: Project, row: Review) -> dict[str, Any]:
    abstentions, *votes = tallies.decode(row.image.tally, len(project.classes))
    tally = [*zip(project.classes, votes, strict=True), (_("can’t tell"), abstentions)]
    return {
        "review": row,
        "tally": [(name, count) for name, count in tally if count],
        "probability": percent(row.probability, 0),
        "crowd": name_of(project, row.crowd),
        "predicted": name_of(project, row.predicted),
        "decision": row.decision and name_of(project, row.decision),
    }
