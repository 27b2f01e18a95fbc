"""Pictures that have an address: a project's cover, and the examples in its guide.

The address is signed, so that it opens only what a page chose to show and nobody can walk through a project.
"""

from dataclasses import dataclass

from django.core.signing import BadSignature, Signer
from django.urls import reverse

from annotate.models import Project, Rendition
from community.guides import PictureKey, preset_guide


@dataclass(frozen=True)
class Picture:
    key: PictureKey
    url: str
    caption: str
    drawn: bool  # By the preset's simulator.


def picture_of(project: Project, key: PictureKey) -> Picture:
    url = reverse("picture", args=[project.slug, _signer(project).sign(str(key))])
    if isinstance(key, str) and (preset := preset_guide(project)):
        return Picture(key, url, str(preset.captions.get(key.rpartition("-")[0], "")), drawn=True)
    return Picture(key, url, "", drawn=False)


def read_picture(project: Project, signed_key: str) -> tuple[str, bytes] | None:
    """Return the media type and the bytes."""
    try:
        key = _signer(project).unsign(signed_key)
    except BadSignature:
        return None
    if key.isdigit():
        found = Rendition.objects.filter(image=int(key), image__project=project).first()
        return (found.media_type, bytes(found.data)) if found else None
    preset = preset_guide(project)
    if preset is None:
        return None
    from PIL import Image

    from files.images import encode_png

    kind, _, number = key.rpartition("-")
    return "image/png", encode_png(Image.fromarray(preset.draw(kind, int(number))))


def _signer(project: Project) -> Signer:
    return Signer(salt=f"picture:{project.pk}", sep=".")
