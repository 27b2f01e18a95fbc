"""Consensus methods, one a file.

Each has `estimate(votes, on_step) -> probabilities`, of shape (images, classes), and treats all classes alike.
"""
