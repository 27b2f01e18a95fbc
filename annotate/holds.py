"""Keeping images from volunteers on behalf of a filter or a trigger.

An image can have several holds, which come and go independently. `withheld` names the strongest. Gold and
archived images stay what they are, and their holds apply once they no longer are.
"""

from collections.abc import Collection

from annotate.handout import release
from annotate.lanes import frontier
from annotate.ledger import Ledger
from annotate.models import Image
from jobs.rows import select_rows, update_rows


def set_hold(ledger: Ledger, image_ids: Collection[int], hold: Image.Hold, *, held: bool) -> None:
    """Put a hold on the images, or lift it. Their votes stay."""
    changed = {
        image_id: holds ^ hold
        for image_id, holds in select_rows(Image, ("id", "holds"), "id", image_ids)
        if bool(holds & hold) != held
    }
    if not changed:
        return
    update_rows(Image, ("holds",), [(holds, image_id) for image_id, holds in changed.items()])
    reached, leased = frontier(ledger.project), set()
    for entry in ledger.entries(changed):
        if entry.withheld in (Image.Withheld.GOLD, Image.Withheld.ARCHIVED):
            continue
        entry.withheld = Image.Hold.strongest(changed[entry.id])
        if entry.withheld and entry.leases:
            leased.add(entry.id)
        elif not entry.withheld and entry.rank > reached:
            entry.available = True  # Nobody has passed it, so it keeps its random place and skips the side lane.
    if leased:  # A reload would show a held task again. An answer to it is still taken.
        out = ledger.project.tasks.filter(expires_at__isnull=False)
        release(ledger, [task for task in out if leased.intersection(task.leased_ids)])
