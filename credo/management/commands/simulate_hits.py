from typing import Any

from aggregate.management.simulating import SimulateImagesCommand
from credo.simulation import HitSimulator


class Command(SimulateImagesCommand):
    help = "Add simulated phone-camera hits, with their true labels. Repeating it adds only what is missing."

    def simulator(self, **options: Any) -> HitSimulator:
        return HitSimulator(seed=options["seed"])
