"""Limits shared by settings, training and the validation of stored models."""

MIN_PATIENTS_PER_CLASS = 3
PROVISIONAL_PATIENT_LIMIT = 20  # A model trained on fewer positive patients is reported as provisional.
MIN_FEATURE_PATIENTS = 2  # A feature of a single patient can only be memorised.
MIN_SHARED_PATIENTS = 5  # Replaces MIN_FEATURE_PATIENTS for a model that can be shared.
MAX_FOLDS = 10

MAX_FILTER_WIDTH = 7
PADDING_WIDTH = MAX_FILTER_WIDTH // 2  # This much padding between notes keeps any window within one note.
MAX_FILTERS = 2048  # Per filter width
MAX_MASKED_PHRASE_LENGTH = 16
MAX_GATE_ANCHORS = 256
MAX_GATE_OVERRIDES = 16  # Per fold
MAX_POSITION_WEIGHT = 1.25  # Evidence at any position keeps over a third of its weight.
MAX_DIMENSIONS = 512

MAX_TREES = 1000
MAX_TREE_DEPTH = 100
