"""The job lanes that several features share. A study's jobs in one lane run one at a time, in order."""

MODELS_LANE = "models"
SCORING_LANE = "scoring"  # Separate from MODELS_LANE, so that scoring never waits for a training.
EXPLANATION_LANE = "explain"
