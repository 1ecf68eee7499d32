"""The properties that a trigger can give to the tokens in its scope."""

from enum import IntFlag


class Modifier(IntFlag):
    """Each is a table of a language file, under its name in lower case. Packed mentions store these values."""

    NEGATED = 1
    FAMILY = 2
    HISTORY = 4  # "history of asthma", which may still be present
    HYPOTHETICAL = 8  # "return if fever"
    UNCERTAIN = 16  # "r/o pneumonia"
    PAST = 32  # "former smoker", a state that has ended


ALL_MODIFIERS = ~Modifier(0)
NOT_AFFIRMED = Modifier.NEGATED | Modifier.FAMILY | Modifier.HYPOTHETICAL | Modifier.UNCERTAIN
"""A mention with any of these does not state that the patient has, or has had, the finding."""
MODIFIER_NAMES = {modifier: name.lower() for name, modifier in Modifier.__members__.items()}
