from collections.abc import Sequence
from typing import Any

from django import template

from annotate.models import Project
from community import guides
from community.pictures import picture_of

register = template.Library()

register.simple_tag(guides.guide_of)


@register.simple_tag
def is_newcomer(project: Project, pseudonym: str) -> bool:
    return not project.participations.filter(volunteer__pseudonym=pseudonym, answers__gt=0).exists()


@register.inclusion_tag("community/examples.html")
def examples(project: Project, keys: Sequence[guides.PictureKey], subject: str) -> dict[str, Any]:
    pictures = [picture_of(project, key) for key in keys]
    drawn = [picture.drawn for picture in pictures]
    return {
        "project": project,
        "pictures": pictures,
        "subject": subject,
        "simulated": project.simulated or any(drawn),
        "all_drawn": all(drawn),
    }
