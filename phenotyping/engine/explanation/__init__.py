"""The conversion of a model's contributions into the highlights that a reader sees."""
