from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_in


class AnnotateConfig(AppConfig):
    name = "annotate"

    def ready(self) -> None:
        from annotate.merging import adopt_guest

        user_logged_in.connect(adopt_guest)
