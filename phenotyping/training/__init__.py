"""Training models on a study's labels, and activating them."""
