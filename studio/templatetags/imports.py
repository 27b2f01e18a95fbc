"""What the pages that import images, votes and labels share."""

from typing import Any

from django import template
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from files import limits

register = template.Library()

PAGES = {"studio-import": _("Images"), "studio-import-votes": _("Votes"), "studio-import-labels": _("Labels")}


@register.inclusion_tag("studio/import_nav.html", takes_context=True)
def import_nav(context: template.Context, current: str) -> dict[str, Any]:
    """Link the three pages. `current` is a URL name."""
    slug = context["project"].slug
    return {"pages": [(reverse(name, args=[slug]), label, name == current) for name, label in PAGES.items()]}


@register.inclusion_tag("studio/upload.html")
def upload_progress() -> dict[str, int]:
    """Put this in a form, before its button, for drop zones and a progress bar.

    The view redirects when it takes the upload. Otherwise the errors on the page that it returns are shown.
    """
    return {"max_bytes": limits.MAX_UPLOAD_BYTES, "max_files": limits.MAX_UPLOAD_FILES}
