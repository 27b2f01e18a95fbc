"""Consensus methods, one a file: `majority`, `dawid_skene`, `shrunk` and `auto`.

Each has `estimate(votes, on_step) -> probabilities`, of shape (images, classes), and treats all classes alike.
`subtypes` and `weighted` are parts of `auto`.
"""
