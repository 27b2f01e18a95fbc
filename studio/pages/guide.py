"""What volunteers read: the project's story, its tutorial and its field guide."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from annotate.core import tallies
from annotate.models import Image, Project
from community import guides
from community.pictures import picture_of
from files.errors import InputError
from jobs.database import write_transaction
from studio.access import staff_page

CANDIDATES_PER_PAGE = 36
MOST_CANDIDATES = 25 * CANDIDATES_PER_PAGE
# Of the tallies in which a class has the majority, this many of the clearest lead the candidates.
CLEAREST_TALLIES = 50
PLAIN_TEXT = _("Plain text. An empty line starts a new paragraph.")


class StoryForm(forms.ModelForm):
    class Meta:
        model = Project
        fields = ("title", "question", "story")
        labels = {"title": _("Title"), "question": _("Question"), "story": _("Story")}
        help_texts = {"question": _("Volunteers see it above every task."), "story": PLAIN_TEXT}
        widgets = {"story": forms.Textarea({"rows": 7})}


class EntryForm(forms.Form):
    text = forms.CharField(
        label=_("Text"), help_text=PLAIN_TEXT, max_length=3000, required=False, widget=forms.Textarea({"rows": 5})
    )
    pictures = forms.Field(required=False, widget=forms.CheckboxSelectMultiple)

    def __init__(self, project: Project, section: guides.Section, data: Any) -> None:
        super().__init__(data, initial={"title": section.title, "text": section.text})
        self.project, self.section = project, section

    def clean_pictures(self) -> list[guides.PictureKey]:
        """Keep those that the section has already, and those that are the project's images."""
        asked = dict.fromkeys(self.cleaned_data["pictures"])
        ids = [key for key in asked if key.isdecimal() and len(key) < 19]
        images = _with_pixels(self.project).filter(pk__in=ids).values_list("pk", flat=True)
        known = {str(key): key for key in (*self.section.pictures, *images)}
        return [known[key] for key in asked if key in known]


class StepForm(EntryForm):
    title = forms.CharField(label=_("Heading"), max_length=100)


class MoveForm(forms.Form):
    to = forms.IntegerField(required=False, min_value=0, max_value=guides.MAX_STEPS)


@staff_page
def guide(request: HttpRequest, project: Project) -> HttpResponse:
    # The form has a copy, so that a refused title does not show in the page's heading.
    form = StoryForm(request.POST or None, instance=Project.objects.get(pk=project.pk))
    if form.is_valid():
        with write_transaction():
            form.instance.save(update_fields=StoryForm.Meta.fields)
        messages.success(request, _("Saved."))
        return redirect("studio-guide", project.slug)
    context = {"project": project, "form": form, "guide": guides.guide_of(project), "most_steps": guides.MAX_STEPS}
    return render(request, "studio/guide.html", context)


@staff_page
@require_POST
def move_step(request: HttpRequest, project: Project, position: int) -> HttpResponse:
    if (form := MoveForm(request.POST)).is_valid():
        try:
            guides.move_step(project, position, to=form.cleaned_data["to"])
        except InputError as error:
            messages.error(request, str(error))
    return redirect(reverse("studio-guide", args=[project.slug]) + "#steps")


@staff_page
def section(request: HttpRequest, project: Project, part: str, position: int) -> HttpResponse:
    """Edit a step or a class's entry. Turning a page of candidates saves, so that nothing ticked is lost."""
    is_step = part == "steps"
    sections = [*getattr(guides.guide_of(project), part), *([guides.Section()] if is_step else [])]
    if position >= len(sections):
        raise Http404
    current = sections[position]
    form = (StepForm if is_step else EntryForm)(project, current, request.POST or None)
    if form.is_valid():
        try:
            guides.save_section(project, part, position, guides.Section(**form.cleaned_data))
        except InputError as error:
            form.add_error(None, str(error))
        else:
            if (turn_to := request.POST.get("page", "")).isdecimal():
                return redirect(f"{request.path}?page={turn_to}#candidates")
            messages.success(request, _("Saved."))
            return redirect("studio-guide", project.slug)
    chosen: Sequence[guides.PictureKey] = form.cleaned_data["pictures"] if form.is_bound else current.pictures
    label = None if is_step else position
    page = Paginator(_candidates(project, label), CANDIDATES_PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "project": project,
        "form": form,
        "section": current,
        "is_step": is_step,
        "chosen": [picture_of(project, key) for key in chosen],
        "most_pictures": guides.MAX_PICTURES,
        "page": page,
        "candidates": [
            (image, picture_of(project, image.pk), _votes_for(image.tally, label))
            for image in page
            if image.pk not in chosen
        ],
    }
    return render(request, "studio/guide_section.html", context)


def _with_pixels(project: Project) -> QuerySet[Image]:
    return project.images.exclude(file="")


def _votes_for(tally: str, label: int | None) -> int | None:
    return None if label is None else tallies.decode(tally, label + 1)[tallies.column_of(label)]


def _candidates(project: Project, label: int | None) -> list[Image]:
    """Images to pick from: first those that a label set puts in the class, and the clearer their votes the earlier."""
    images = _with_pixels(project).only("project", "name", "tally", "counted", "withheld")
    found = set(images.order_by("pk")[:MOST_CANDIDATES])
    if label is None:
        return sorted(found, key=lambda image: image.pk)

    def lead(tally: str) -> int:
        return max(0, 2 * (_votes_for(tally, label) or 0) - tallies.total(tally))

    labelled: set[int] = set()
    for label_set in project.label_sets.order_by("-pk"):
        if [label] in label_set.members and len(labelled) < MOST_CANDIDATES:
            in_class = label_set.labels.filter(label=label_set.members.index([label]))
            labelled.update(in_class.values_list("image", flat=True)[:MOST_CANDIDATES])
    clearest: list[int] = []
    parts = project.images.voted_parts()
    voted = [
        (tally, part) for part in parts for tally in part.values_list("tally", flat=True).distinct() if lead(tally)
    ]
    for tally, part in sorted(voted, key=lambda each: -lead(each[0]))[:CLEAREST_TALLIES]:
        if room := MOST_CANDIDATES - len(clearest):
            clearest += part.filter(tally=tally).values_list("pk", flat=True)[:room]
    found.update(images.filter(pk__in=[*labelled, *clearest]))
    return sorted(found, key=lambda image: (image.pk not in labelled, -lead(image.tally), image.pk))[:MOST_CANDIDATES]
