"""An import's result in words, for commands and pages alike."""

from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

FIGURES = {
    "repeats": gettext_lazy("Repeats, which the project or the file had already"),
    "uncounted": gettext_lazy("Stored but not counted, as the file says or as their volunteer is excluded"),
    "new_images": gettext_lazy("Images recorded without pixels"),
    "skipped": gettext_lazy("Left out, as the project lacks their image"),
    "dropped": gettext_lazy("Left out, as their answer was mapped to nothing"),
    "blank": gettext_lazy("Left out, as they have no label"),
    "unanswered": gettext_lazy("Left out, as the question was not answered"),
    "cancelled": gettext_lazy("Left out, as the annotator skipped the task"),
    "several_choices": gettext_lazy("Left out, as they hold several choices"),
    "several_subjects": gettext_lazy("Left out, as they are not about one subject"),
    "lost_answers": gettext_lazy("Left out, as Zooniverse exported “unknown answer label”"),
    "other_versions": gettext_lazy("Left out, as they are in other versions"),
    "times_not_read": gettext_lazy("Dated now, as their time is unreadable or ambiguous (write 2024-02-01 14:30)"),
}


def figures_of(result: dict[str, Any]) -> list[tuple[str, int]]:
    """The figures beside the main one, except those that are zero."""
    return [(str(words), result[key]) for key, words in FIGURES.items() if result.get(key)]


def notes_on(result: dict[str, Any]) -> list[str]:
    """What the import counted, chose or assumed."""
    notes = []
    counts = [*result.get("by_class", {}).items(), (_("can’t tell"), result.get("abstentions"))]
    if listed := "; ".join(f"{name}: {votes:,}" for name, votes in counts if votes):
        notes.append(_("Votes by class: %(counts)s.") % {"counts": listed})
    if names := result.get("unused_map"):
        notes.append(_("Mapped, but not among the answers: %(names)s.") % {"names": ", ".join(names)})
    if names := result.get("ignored_columns"):
        notes.append(_("Columns not read as counts: %(names)s.") % {"names": ", ".join(names)})
    if result.get("workflow"):
        source = _("From workflow %(workflow)s, question %(question)s, versions %(names)s.")
        notes.append(source % {**result, "names": ", ".join(result["versions"])})
    elif result.get("question"):
        notes.append(_("From the question %(question)s.") % result)
    if result.get("wording"):
        notes.append(_("It asks: “%(wording)s”") % result)
    for version, reason in result.get("skipped_versions", {}).items():
        notes.append(_("Version %(version)s is left out: %(reason)s.") % {"version": version, "reason": reason})
    if result.get("clicked"):
        notes.append(_("A clicked cell is a vote for %(clicked)s.") % result)
    if result.get("image_key"):
        notes.append(_("Images are found by %(image_key)s.") % result)
    if others := result.get("pooled_with"):
        pooled = _("The votes are pooled with those on %(others)s. A person who answered both keeps the earlier vote.")
        notes.append(pooled % {"others": "; ".join(others)})
    if names := result.get("unknown_images"):
        notes.append(_("Among the unknown images: %(names)s.") % {"names": ", ".join(names)})
    return notes


def in_words(headline: str, result: dict[str, Any]) -> str:
    lines = [headline, *(f"{words}: {figure:,}." for words, figure in figures_of(result)), *notes_on(result)]
    return "\n".join(
        [_("Dry run: nothing was written. The import would report:"), *lines] if result["dry_run"] else lines
    )
