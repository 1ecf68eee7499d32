"""The reasons why mentions are not counted, each with the words that caused it."""

from collections.abc import Collection, Mapping

from phenotyping.engine.api import NOT_AFFIRMED, ContextDetector, Modifier, TokenizedText

type NoteSpan = tuple[int, int, int]
"""A note's primary key, and a start and an end offset in its text."""

DEFAULT_REASON = "Not counted: the model ignores it in this context"
_REASON_TEMPLATES = {
    Modifier.NEGATED: "Not counted: negated by “{}”",
    Modifier.FAMILY: "Not counted: about a relative, because of “{}”",
    Modifier.HYPOTHETICAL: "Not counted: hypothetical, because of “{}”",
    Modifier.UNCERTAIN: "Not counted: uncertain, because of “{}”",
    Modifier.PAST: "Not counted: in the past, because of “{}”",
}


def describe_uncounted_spans(spans: Collection[NoteSpan], text_by_note: Mapping[int, str]) -> dict[NoteSpan, str]:
    """Return a sentence for each of `spans` that a context rule explains and whose note is in `text_by_note`."""
    note_ids = sorted({note_id for note_id, _, _ in spans} & text_by_note.keys())
    if not note_ids:
        return {}
    text = TokenizedText([text_by_note[note_id] for note_id in note_ids])
    offset_by_note = dict(zip(note_ids, text.note_offsets[:-1].tolist(), strict=True))
    detector = ContextDetector(text)
    descriptions = {}
    for note_id, start, end in spans:
        offset = offset_by_note.get(note_id)
        if offset is None:
            continue
        if reason := detector.explain_span(offset + start, offset + end, NOT_AFFIRMED | Modifier.PAST):
            trigger = " ".join(text.string[reason.trigger_start : reason.trigger_end].split()).removesuffix(":")
            descriptions[note_id, start, end] = _REASON_TEMPLATES[reason.modifier].format(trigger)
    return descriptions
