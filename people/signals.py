"""How the apps above hear of what happens to people. Each is sent inside the transaction of its change."""

from django.dispatch import Signal

# Sent with `user` and `scope`, when someone accepts an invitation that has a scope.
invitation_accepted = Signal()

# Sent with `user`, just before the account is deleted, so that other apps can remove what is personal.
account_deleting = Signal()
