"""Fills the site of `benchmarks.launch_day`, from inside `crowdcut shell`."""

from itertools import cycle, islice

from django.core.management import call_command
from django.db import connection

from annotate.importers.images import PIXEL_COLUMNS, insert_images
from annotate.ledger import open_ledger
from annotate.models import Project, Rendition
from files.output import batched

SIMULATED = 2000


def prepare(slug: str, retirement: str) -> None:
    """Simulated events, of which 100 are gold."""
    call_command("migrate", verbosity=0)
    call_command("create_project", slug, "--preset", "muon", "--guests", "--retire", retirement)
    call_command("simulate_muons", slug, "--images", SIMULATED, "--muon-share", 0.5)
    call_command("make_labels", slug, "gold", "--sample", "truth", "--per-class", 50)
    call_command("set_gold", slug, "gold")


def add_copies(slug: str, count: int) -> None:
    """Each has a name, a rank and a rendition of its own. Simulating them all would take minutes."""
    project = Project.objects.get(slug=slug)
    originals = list(project.images.order_by("pk").values("pk", *PIXEL_COLUMNS))
    first, last = originals[0]["pk"], originals[-1]["pk"]
    shown = [f'"{field.column}"' for field in Rendition._meta.concrete_fields if field.column != "image_id"]
    copy_renditions = (
        f"INSERT INTO annotate_rendition (image_id, {', '.join(shown)}) "
        f"SELECT later.id, {', '.join(f'shown.{column}' for column in shown)} FROM annotate_image later "
        f"JOIN annotate_rendition shown ON image_id = {first} + (later.id - {first}) %% {SIMULATED} "
        "WHERE later.id > %s"
    )
    for batch in batched(enumerate(islice(cycle(originals), count)), 10_000):
        copies = [{**image, "name": f"copies/{number:07}.png", "metadata": "{}"} for number, image in batch]
        with open_ledger(project) as ledger, connection.cursor() as cursor:
            insert_images(ledger, [[copy[column] for column in PIXEL_COLUMNS] for copy in copies])
            cursor.execute(copy_renditions, [last])
        last += len(batch)
    if connection.vendor == "postgresql":  # As it would have done by itself, between the import and the launch.
        connection.cursor().execute("VACUUM ANALYZE")
