from django.apps import AppConfig


class CommunityConfig(AppConfig):
    name = "community"

    def ready(self) -> None:
        from annotate.signals import guest_merged
        from community import receivers
        from people.signals import account_deleting

        guest_merged.connect(receivers.follow_guest)
        account_deleting.connect(receivers.forget_stars)
