"""The scopes that a note's layout gives: those of headings such as "Family history", and of unticked checkboxes."""

from collections.abc import Collection, Iterator
from itertools import groupby

from notelayout.headings import Heading, SectionKind
from phenotyping.engine.preprocessing.context.modifiers import Modifier
from phenotyping.engine.preprocessing.context.scopes import Scopes
from phenotyping.engine.preprocessing.context.trie import TriggerMatches
from phenotyping.engine.preprocessing.context.triggers import TriggerRole
from phenotyping.engine.preprocessing.tokenized_text import TokenizedText

SECTION_KINDS = {
    Modifier.NEGATED: SectionKind.NEGATIVES,
    Modifier.FAMILY: SectionKind.FAMILY,
    Modifier.HISTORY: SectionKind.HISTORY,
    Modifier.HYPOTHETICAL: SectionKind.PRECAUTIONS,
    Modifier.UNCERTAIN: SectionKind.DIFFERENTIAL,
}
_MAX_ABBREVIATION_LENGTH = len("COPD:")


def find_section_scopes(text: TokenizedText, kinds: Collection[SectionKind | None], matches: TriggerMatches) -> Scopes:
    """Return the content of each section of `kinds`. `matches` are the triggers that can make a label a subheading."""
    headings = text.layout.headings
    rows = []
    if any(heading.kind in kinds for heading in headings):
        trigger_offsets = set(text.starts[matches.starts[matches.has_role(TriggerRole.FORWARD)]].tolist())
        next_start = len(text.string)
        for heading in reversed(headings):
            if heading.kind in kinds:
                rows.append((*text.layout.find_section_content(heading, next_start), heading.start, heading.end))
            if not _is_subheading(heading, trigger_offsets):
                next_start = heading.start
    return Scopes.from_offsets(text, rows[::-1])


def find_unticked_scopes(text: TokenizedText) -> Scopes:
    """Return the label of each unticked box, and each question to which no box gives a positive answer."""
    return Scopes.from_offsets(text, list(_iterate_unticked_rows(text)))


def _iterate_unticked_rows(text: TokenizedText) -> Iterator[tuple[int, int, int, int]]:
    for question, group in groupby(text.layout.checkboxes, key=lambda box: box.question):
        boxes = list(group)
        ticked = [box for box in boxes if box.is_ticked]
        yield from ((*box.label, box.start, box.end) for box in boxes if not box.is_ticked)
        if question and all(box.is_negative_answer for box in ticked):
            answer = (ticked or boxes)[0]
            yield question[0], question[1], min(answer.start, answer.label[0]), max(answer.end, answer.label[1])


def _is_subheading(heading: Heading, trigger_offsets: Collection[int]) -> bool:
    """Return whether `heading` continues the section before it, as "MOTHER:" and "COPD:" do under "Family history"."""
    is_abbreviation = heading.end - heading.start <= _MAX_ABBREVIATION_LENGTH
    return heading.kind is SectionKind.UNKNOWN and (is_abbreviation or heading.start in trigger_offsets)
