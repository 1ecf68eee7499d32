"""The job handlers of training, starting at `pipeline`. They load torch, so only workers import them."""
