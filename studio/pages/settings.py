"""A project's settings: its wording and access, its classes, its number of votes, and deleting it."""

import hashlib
import json
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _

from aggregate.editing import PLAIN_FIELDS, classes_are_fixed, edit_project
from annotate.deleting import start_deletion
from annotate.models import Project
from annotate.progress import progress_of
from annotate.projects import MAX_GRID_SIDE, MAX_VOTES
from annotate.votes_needed import change_votes_needed, effect_of
from studio.access import staff_page
from studio.forms import refusals_shown
from studio.pages.projects import LinesField

SAVED = _("The settings are saved.")


class GeneralForm(forms.Form):
    title = forms.CharField(label=_("Title"), max_length=200)
    question = forms.CharField(label=_("Question"), max_length=300, help_text=_("It stands above every task."))
    story = forms.CharField(
        label=_("Story"),
        required=False,
        widget=forms.Textarea({"rows": 6}),
        help_text=_("Tell volunteers, on the project’s page, why their help matters."),
    )
    rows = forms.IntegerField(label=_("Rows of the grid"), min_value=1, max_value=MAX_GRID_SIDE)
    columns = forms.IntegerField(
        label=_("Columns of the grid"),
        min_value=1,
        max_value=MAX_GRID_SIDE,
        help_text=_("Pictures are sized for the grid when they are imported, so choose its shape first."),
    )
    guests = forms.BooleanField(
        label=_("Open to guests"), required=False, help_text=_("Visitors can vote without an account.")
    )
    private = forms.BooleanField(
        label=_("Private"), required=False, help_text=_("Only its members, its managers and admins can see it.")
    )
    symmetric = forms.BooleanField(
        label=_("Flips and turns keep an image’s class"),
        required=False,
        help_text=_("Training then uses flipped and turned copies."),
    )
    stretch = forms.BooleanField(
        label=_("Stretch the contrast"), required=False, help_text=_("For dim images. Training is not affected.")
    )

    def __init__(self, project: Project, data: Any) -> None:
        super().__init__(data, initial={name: getattr(project, name) for name in self.base_fields}, label_suffix="")
        if project.kind != Project.Kind.GRID:
            del self.fields["rows"], self.fields["columns"]
        # Only what the person changed is saved, so an old page cannot undo a colleague's change.
        for field in self.fields.values():
            field.show_hidden_initial = True

    def changes(self) -> dict[str, Any]:
        data = self.cleaned_data
        changes = {name: data[name] for name in self.changed_data if name in PLAIN_FIELDS}
        if {"rows", "columns"} & set(self.changed_data):
            changes["grid"] = (data["rows"], data["columns"])
        return changes


class ClassesForm(forms.Form):
    """A field for each class, and a name and checkboxes for each group, with one more for a new group."""

    seen = forms.CharField(widget=forms.HiddenInput, required=False)
    new_classes = LinesField(label=_("New classes"), required=False, help_text=_("One on each line."))

    def __init__(self, project: Project, data: Any) -> None:
        self.version = hashlib.sha256(json.dumps([project.classes, project.groups]).encode()).hexdigest()
        super().__init__(data, initial={"seen": self.version}, label_suffix="")
        self.project = project
        for position, name in enumerate(project.classes):
            label = _("Class %(number)d") % {"number": position + 1}
            self.fields[f"class_{position}"] = forms.CharField(label=label, required=False, initial=name)
        groups: list[tuple[str, list[int]]] = [*project.groups.items(), ("", [])]
        for number, (name, members) in enumerate(groups):
            heading = _("Group %(number)d") % {"number": number + 1} if name else _("New group")
            self.fields[f"group_{number}"] = forms.CharField(label=heading, required=False, initial=name)
            self.fields[f"members_{number}"] = forms.TypedMultipleChoiceField(
                label=_("Classes in %(group)s") % {"group": name} if name else _("Classes in the new group"),
                required=False,
                coerce=int,
                choices=list(enumerate(project.classes)),
                initial=members,
                widget=forms.CheckboxSelectMultiple,
            )
        self.class_fields = [self[f"class_{position}"] for position in range(len(project.classes))]
        self.group_fields = [(self[f"group_{number}"], self[f"members_{number}"]) for number in range(len(groups))]

    def clean(self) -> None:
        if self.cleaned_data.get("seen") != self.version:
            raise forms.ValidationError(_("Someone has changed the classes meanwhile. Open this page again."))
        # With a new class in its place, a removal would pass for a rewording, and take over the votes.
        if not all(self.cleaned_data.get(field.name) for field in self.class_fields) and classes_are_fixed(
            self.project
        ):
            raise forms.ValidationError(_("The project has votes, so a class can be reworded, but cannot be removed."))
        names = [name for field, members in self.group_fields if (name := self.cleaned_data.get(field.name))]
        if len(set(names)) < len(names):
            raise forms.ValidationError(_("Give each group its own name."))
        name_field, members_field = self.group_fields[-1]
        if self.cleaned_data.get(members_field.name) and self.cleaned_data.get(name_field.name) == "":
            self.add_error(name_field.name, _("Give the new group a name."))

    def changes(self) -> dict[str, Any]:
        data = self.cleaned_data
        names = [data[field.name] for field in self.class_fields]
        groups = {
            data[name.name]: [names[position] for position in data[members.name] if names[position]]
            for name, members in self.group_fields
            if data[name.name]
        }
        return {"classes": [*filter(None, names), *data["new_classes"]], "groups": groups}


class VotesForm(forms.Form):
    votes = forms.IntegerField(label=_("Votes an image needs"), min_value=1, max_value=MAX_VOTES, label_suffix="")


class DeleteForm(forms.Form):
    confirmation = forms.CharField(
        label=_("Type the project’s short name"), label_suffix="", widget=forms.TextInput({"autocomplete": "off"})
    )


def _edit(
    request: HttpRequest, project: Project, form: GeneralForm | ClassesForm, template: str, **context: Any
) -> HttpResponse:
    if form.is_valid():
        with refusals_shown(form):
            edit_project(project, **form.changes())
            messages.success(request, SAVED)
            return redirect(request.path)
    return render(request, template, {"project": project, "form": form, **context})


@staff_page
def general(request: HttpRequest, project: Project) -> HttpResponse:
    return _edit(request, project, GeneralForm(project, request.POST or None), "studio/settings_general.html")


@staff_page
def classes(request: HttpRequest, project: Project) -> HttpResponse:
    form = ClassesForm(project, request.POST or None)
    return _edit(request, project, form, "studio/settings_classes.html", fixed=classes_are_fixed(project))


@staff_page
def votes(request: HttpRequest, project: Project) -> HttpResponse:
    """A GET with a number says what it would do, and a POST does it."""
    form = VotesForm(request.POST or request.GET or None, initial={"votes": project.votes_needed})
    context: dict[str, Any] = {"project": project, "form": form}
    if form.is_valid() and (wanted := form.cleaned_data["votes"]) != project.votes_needed:
        if request.method != "POST":
            context.update(wanted=wanted, effect=effect_of(project, wanted))
        else:
            with refusals_shown(form):
                change_votes_needed(project, wanted)
                messages.success(request, _("The new number holds from now on. A job is recounting the images."))
                return redirect("studio-jobs", project.slug)
    return render(request, "studio/settings_votes.html", context)


@staff_page
def delete(request: HttpRequest, project: Project) -> HttpResponse:
    if not request.user.is_staff:
        raise PermissionDenied
    form = DeleteForm(request.POST or None)
    if form.is_valid():
        with refusals_shown(form):
            start_deletion(project, **form.cleaned_data)
            messages.success(request, _("%(title)s is being deleted.") % {"title": project.title})
            return redirect("studio")
    context = {"project": project, "form": form, "progress": progress_of(project)}
    return render(request, "studio/settings_delete.html", context)
