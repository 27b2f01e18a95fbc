"""Recipes and metrics: arrays in, arrays out."""

import os

# TensorFlow reads this when it is imported, and otherwise fills the terminal with notes on the hardware.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# TensorFlow leaves oneDNN off on some processors, AMD's among them, where it saves a third of the time.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
