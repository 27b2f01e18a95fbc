"""Noting which newcomers came from one network. It refuses nobody, since a class looks the same at this point."""

from datetime import timedelta
from operator import attrgetter

from django.db.models import Count
from django.utils import timezone

from annotate.models import Burst, Participation
from jobs.database import paced, write_transaction
from people.networks import keyed_hash

# A burst takes no more members once none has begun or answered for this long.
QUIET = timedelta(minutes=30)
NETWORK_KEPT = timedelta(days=1)
FEWEST_MEMBERS = 3


def join_burst(participation: Participation, network: str) -> None:
    """Call it with the ledger open."""
    now, project_id = timezone.now(), participation.project_id
    hashed = keyed_hash(network, purpose=f"bursts of project {project_id}")
    recent = Burst.objects.filter(network=hashed, first_at__gt=now - NETWORK_KEPT)
    burst = max(recent, key=attrgetter("pk"), default=None)
    since = now - QUIET
    if burst is None or not (burst.last_at > since or burst.members.filter(clear_at_s__gt=since.timestamp()).exists()):
        burst = Burst(project_id=project_id, network=hashed, first_at=now)
    burst.last_at = now
    burst.save()
    participation.burst = burst
    participation.save(update_fields=["burst"])


def forget_networks() -> None:
    """Drop each hash that has had its day. Of a group too small to be shown, nothing is kept."""
    old = Burst.objects.filter(network__isnull=False, first_at__lt=timezone.now() - NETWORK_KEPT)
    for batch in paced(list(old.annotate(size=Count("members")).values_list("pk", "size"))):
        with write_transaction():
            Burst.objects.filter(pk__in=[pk for pk, size in batch if size < FEWEST_MEMBERS]).delete()
            Burst.objects.filter(pk__in=[pk for pk, _ in batch]).update(network=None)
