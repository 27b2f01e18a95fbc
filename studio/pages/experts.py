from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from aggregate import experts
from annotate.models import Project
from annotate.views import labelling_page
from studio.access import staff_page
from studio.forms import positive_choices, refusals_shown


class SampleForm(forms.Form):
    name = forms.CharField(label=gettext_lazy("Name of the label set"), initial="expert")
    method = forms.ChoiceField(
        label=gettext_lazy("Draw"),
        widget=forms.RadioSelect,
        initial="images",
        choices=[
            ("images", gettext_lazy("At random, from all images")),
            ("per_percent", gettext_lazy("So many at each vote percentage, from the retired images")),
        ],
    )
    number = forms.IntegerField(label=gettext_lazy("Images, in all or at each percentage"), min_value=1, initial=100)

    def __init__(self, project: Project, *args: Any) -> None:
        super().__init__(*args)
        self.fields["positive"] = forms.ChoiceField(
            label=_("Percentage of votes for"), choices=positive_choices(project)
        )


@staff_page
def samples(request: HttpRequest, project: Project) -> HttpResponse:
    form = SampleForm(project, request.POST or None)
    if form.is_valid():
        data = form.cleaned_data
        with refusals_shown(form):
            size = {data["method"]: data["number"]}
            sample = experts.draw_expert_sample(project, data["name"], positive=data["positive"], **size)
            return redirect("studio-expert-label", project.slug, sample.pk)
    drawn = [(sample, experts.images_answered(sample)) for sample in project.expert_samples.order_by("-pk")]
    return render(request, "studio/experts.html", {"project": project, "form": form, "samples": drawn})


@staff_page
def label(request: HttpRequest, project: Project, sample_id: int) -> HttpResponse:
    sample = get_object_or_404(project.expert_samples, pk=sample_id)
    back_url = reverse("studio-experts", args=[project.slug])
    if sample.label_set_id:
        return redirect(back_url)
    api = reverse("api-expert-next", args=[project.slug, sample.pk]).removesuffix("next/")
    heading = _("Expert sample: %(name)s") % {"name": sample.name}
    return labelling_page(request, project, api=api, marks=False, expert=True, heading=heading, back_url=back_url)


@require_POST
@staff_page
def freeze(request: HttpRequest, project: Project, sample_id: int) -> HttpResponse:
    with refusals_shown(request):
        label_set = experts.freeze_expert_sample(get_object_or_404(project.expert_samples, pk=sample_id))
        messages.success(request, _("The label set %(name)s is frozen.") % {"name": label_set.name})
        return redirect("studio-label-sets", project.slug)
    return redirect("studio-experts", project.slug)
