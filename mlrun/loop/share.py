"""The random share: a fair sample of the whole project.

Every image has a fixed lot that depends on nothing but its id. The share is the images with the lowest lots. They
are served in that order and the model leaves them alone, so those before the first open one are a random sample,
whenever they were imported and however they came by their votes.
"""

from itertools import takewhile
from typing import Any

from django.db.models import F, QuerySet

from annotate.models import Image
from mlrun.models import Loop

LOTS = 2**31 - 1  # A prime. Its square fits the databases' integers.
# Enough for ±1 point at 95 % confidence.
LARGEST_SAMPLE = 10_000


def with_lots(images: QuerySet[Image]) -> QuerySet[Any]:
    scattered = (F("pk") % LOTS * 1_327_217_885 + 912_367_421) % LOTS
    # Without the square, lots would repeat any rhythm that the imported files had.
    return images.alias(lot=scattered * scattered % LOTS)


def _bound(loop: Loop) -> int:
    return LOTS * loop.random_percent // 100


def inside(loop: Loop, images: QuerySet[Image]) -> QuerySet[Image]:
    """Those of the images that belong to the share, in the order in which they are drawn."""
    return with_lots(images).filter(lot__lt=_bound(loop)).order_by("lot", "pk")


def outside(loop: Loop, images: QuerySet[Image]) -> QuerySet[Image]:
    return with_lots(images).filter(lot__gte=_bound(loop))


def finished_part(loop: Loop) -> list[int]:
    """Give the ids of the sample. It stops at the first open image, because the easy ones may retire sooner."""
    # Gold is often chosen by class, so leaving out the gold that has its votes would bend the sample.
    images = loop.project.images.unarchived().exclude(file="").exclude(withheld=Image.Withheld.GOLD, retired=False)
    drawn = inside(loop, images).values_list("pk", "retired")[:LARGEST_SAMPLE]
    return [image_id for image_id, _ in takewhile(lambda row: row[1], drawn)]
