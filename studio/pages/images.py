"""The image browser, and one image with all that is known of it."""

from pathlib import PurePosixPath
from typing import Any

from django import forms
from django.contrib import messages
from django.core.files.storage import default_storage
from django.core.paginator import Paginator
from django.db.models import Count, QuerySet
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from aggregate.archiving import archive_image, restore_image
from aggregate.browsing import FLAGS, ImageFilter, filter_images
from annotate.classes import named_categories
from annotate.core import tallies
from annotate.models import Image, Project, Vote
from community.models import Mark
from community.pictures import picture_of
from studio.access import staff_page
from studio.forms import refusals_shown

IMAGES_PER_PAGE = 48
VOTES_PER_PAGE = 100
# Counting further could take long in a large project, and says little more.
MOST_COUNTED = 1000
LARGEST_ID = 2**63 - 1
ANY = ("", _("Any"))
VOTE_COUNTS: dict[int, object] = {
    Vote.Status.COUNTED: _("Yes"),
    Vote.Status.LATE: _("No: it came late"),
    Vote.Status.UNDONE: _("No: undone"),
    Vote.Status.REPEAT: _("No: a second vote"),
    Vote.Status.UNCOUNTED: _("No: the imported file said so"),
    Vote.Status.EXCLUDED: _("No: the volunteer is excluded"),
}


class FilterForm(forms.Form):
    """Its fields are those of `ImageFilter`, and the place in the list."""

    name = forms.CharField(label=_("Name contains"), required=False, max_length=200)
    state = forms.ChoiceField(label=_("State"), required=False, choices=[ANY, *Image.State.choices])
    flag = forms.ChoiceField(
        label=_("Flag"),
        required=False,
        choices=[("", _("All images")), ("any", _("Flagged")), *[(kind, kind.label) for kind in FLAGS["any"]]],
    )
    min_percent = forms.IntegerField(label=_("From %"), required=False, min_value=0, max_value=100)
    max_percent = forms.IntegerField(label=_("To %"), required=False, min_value=0, max_value=100)
    metadata_key = forms.CharField(label=_("Metadata field"), required=False, max_length=200)
    metadata_value = forms.CharField(label=_("Value"), required=False, max_length=1000)
    after = forms.IntegerField(required=False, min_value=0, max_value=LARGEST_ID)
    before = forms.IntegerField(required=False, min_value=0, max_value=LARGEST_ID)

    def __init__(self, project: Project, data: Any) -> None:
        super().__init__(data, label_suffix="")
        label_sets = dict(project.label_sets.order_by("name").values_list("name", "classes"))
        for field, label, names in [
            ("category", _("Votes for"), [category.name for category in named_categories(project)]),
            ("label_set", _("Label set"), label_sets),
            ("label", _("Label"), dict.fromkeys(name for classes in label_sets.values() for name in classes)),
        ]:
            choices = [ANY, *[(name, name) for name in names]]
            self.fields[field] = forms.ChoiceField(label=label, required=False, choices=choices, label_suffix="")


@staff_page
def browser(request: HttpRequest, project: Project) -> HttpResponse:
    form = FilterForm(project, request.GET)
    context: dict[str, Any] = {"project": project, "form": form, "filtered": True}
    if form.is_valid():
        place = {name: form.cleaned_data.pop(name) for name in ("after", "before")}
        wanted = ImageFilter(**form.cleaned_data)
        context["filtered"] = wanted != ImageFilter()
        with refusals_shown(form):
            context |= _page(project, filter_images(project, wanted), **place)
    return render(request, "studio/images.html", context)


def _page(project: Project, images: QuerySet[Image], after: int | None, before: int | None) -> dict[str, Any]:
    ids = images.values_list("pk", flat=True)
    if before:
        found = list(ids.filter(pk__lt=before).reverse()[: IMAGES_PER_PAGE + 1])
    else:
        found = list(ids.filter(pk__gt=after or 0)[: (IMAGES_PER_PAGE if after else MOST_COUNTED) + 1])
    shown, more = sorted(found[:IMAGES_PER_PAGE]), len(found) > IMAGES_PER_PAGE
    earlier, later = (more, True) if before else (bool(after), more)
    rows = Image.objects.filter(pk__in=shown).defer("metadata").order_by("pk")
    return {
        "images": [(image, _picture_url(project, image), _leading(project, image)) for image in rows],
        "found": None if after or before else min(len(found), MOST_COUNTED),
        "more_than": len(found) > MOST_COUNTED,
        "before": shown[0] if shown and earlier else None,
        "after": shown[-1] if shown and later else None,
    }


def _picture_url(project: Project, image: Image) -> str:
    return picture_of(project, image.pk).url if image.file else ""


def _leading(project: Project, image: Image) -> tuple[str, int] | None:
    """The class with the most votes, and their number, unless there is a tie."""
    votes = tallies.decode(image.tally, len(project.classes))[1:]
    most = max(votes)
    return (project.classes[votes.index(most)], most) if votes.count(most) == 1 else None


@staff_page
def image_page(request: HttpRequest, project: Project, image_id: int) -> HttpResponse:
    image = get_object_or_404(project.images, pk=image_id)
    names: dict[int | None, object] = {**dict(enumerate(project.classes)), None: _("Can’t tell")}
    counts = tallies.decode(image.tally, len(project.classes))
    tally = [(name, counts[tallies.column_of(label)]) for label, name in names.items()]
    votes = image.votes.exclude(status=Vote.Status.UNSEEN).select_related("volunteer").order_by("created_at", "pk")
    page = Paginator(votes, VOTES_PER_PAGE).get_page(request.GET.get("page"))
    labels = image.labels.filter(label_set__frozen=True).select_related("label_set").order_by("label_set__name")
    flags = image.marks.filter(kind__in=FLAGS["any"]).values_list("kind").annotate(Count("pk")).order_by("kind")
    context = {
        "project": project,
        "image": image,
        "picture_url": _picture_url(project, image),
        "metadata": list(image.metadata.items()),
        "tally": sorted([row for row in tally if row[1]], key=lambda row: -row[1]),
        "has_imported_tally": image.imported_tallies.exists(),
        "page": page,
        "votes": [(vote, names[vote.label], VOTE_COUNTS[vote.status]) for vote in page],
        "labels": [(label.label_set.name, label.label_set.classes[label.label]) for label in labels],
        "flags": [(Mark.Kind(kind), count) for kind, count in flags],
    }
    return render(request, "studio/image.html", context)


@staff_page
def original(request: HttpRequest, project: Project, image_id: int) -> FileResponse:
    image = get_object_or_404(project.images.exclude(file=""), pk=image_id)
    name = PurePosixPath(image.name)
    # An image that first came with its votes may be named without an extension.
    file_name = name.name if name.suffix else name.name + PurePosixPath(image.file).suffix
    try:
        file = default_storage.open(image.file)
    except FileNotFoundError:
        raise Http404 from None
    return FileResponse(file, as_attachment=True, filename=file_name, content_type="application/octet-stream")


@require_POST
@staff_page
def archive(request: HttpRequest, project: Project, image_id: int) -> HttpResponse:
    archive_image(get_object_or_404(project.images, pk=image_id))
    messages.success(request, _("The image is archived."))
    return redirect("studio-image", project.slug, image_id)


@require_POST
@staff_page
def restore(request: HttpRequest, project: Project, image_id: int) -> HttpResponse:
    restore_image(get_object_or_404(project.images, pk=image_id))
    messages.success(request, _("The image is restored."))
    return redirect("studio-image", project.slug, image_id)
