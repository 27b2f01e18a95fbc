from importlib import import_module

from django.apps import AppConfig


class StudioConfig(AppConfig):
    name = "studio"

    def ready(self) -> None:
        # They listen for invitations that staff have made, and for classes that staff reword.
        for module in ("annotate.members", "mlrun.rewording"):
            import_module(module)
