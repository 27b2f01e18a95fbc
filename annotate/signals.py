from django.dispatch import Signal

# Sent with `guest` and `account`, both volunteers, for the apps that keep more of a guest's things.
guest_merged = Signal()
