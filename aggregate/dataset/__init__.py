"""A label set with its images, as a zip that Keras, Hugging Face and readers of Croissant load."""
