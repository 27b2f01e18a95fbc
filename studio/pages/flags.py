"""The images that volunteers flagged as broken or interesting."""

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from annotate.models import Project
from community.marks import flagged_images, review_flags
from community.models import Mark
from community.pictures import picture_of
from studio.access import staff_page

FLAGS_PER_PAGE = 24


class ReviewForm(forms.Form):
    newest = forms.IntegerField()


@staff_page
def flags(request: HttpRequest, project: Project) -> HttpResponse:
    reviewed = request.GET.get("show") == "reviewed"
    if request.method == "POST" and (form := ReviewForm(request.POST)).is_valid():
        review_flags(project, newest=form.cleaned_data["newest"], reviewed=not reviewed)
        messages.success(request, _("It waits for review again.") if reviewed else _("Marked as reviewed."))
        return redirect(request.get_full_path())
    page = Paginator(flagged_images(project, reviewed=reviewed), FLAGS_PER_PAGE).get_page(request.GET.get("page"))
    rows = [{**row, "kind": Mark.Kind(row["kind"]), "picture": picture_of(project, row["image"])} for row in page]
    return render(request, "studio/flags.html", {"project": project, "page": page, "rows": rows, "reviewed": reviewed})
