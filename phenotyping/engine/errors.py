"""The engine's exceptions, whose messages are shown to users and never contain note text."""


class EngineError(ValueError):
    """A setting, a stored model or the training data is invalid."""


class TooFewLabelsError(EngineError):
    """There are too few positive or negative patients to train and cross-validate."""
