"""The model in the loop: it learns from the labels so far, and chooses what volunteers see next."""
