"""The pages of model evaluation."""
