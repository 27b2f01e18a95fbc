from django.dispatch import Signal

# Sent with `project` and `renames`, {old name: new name}, inside the transaction that rewords classes or groups.
classes_reworded = Signal()
