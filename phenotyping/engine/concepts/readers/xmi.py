"""A reader of the concept mentions in cTAKES output, which is in the XMI format of Apache UIMA."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import IO
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, parse

from phenotyping.engine.concepts.mentions import ConceptMention
from phenotyping.engine.concepts.semantic_types import get_semantic_group
from phenotyping.engine.concepts.vocabulary import Concept
from phenotyping.engine.errors import EngineError

_ID_ATTRIBUTE = "{http://www.omg.org/XMI}id"
_SOFA_TAG = "{http:///uima/cas.ecore}Sofa"  # UIMA's "subject of analysis", which holds the text
# Two UTF-16 code units in the file that become one code point in the imported note
_TWO_CODE_UNITS = re.compile("\r\n|[\U00010000-\U0010ffff]")
_MAX_OFFSET_DIGITS = 11


def read_xmi(file: IO[bytes]) -> tuple[str, list[ConceptMention], list[Concept]]:
    """Return the note's text with normalized line endings, its mentions in text order, and their concepts."""
    root = _parse_xml(file)
    elements = {element.get(_ID_ATTRIBUTE, ""): element for element in root}
    annotations = [element for element in root if element.get("ontologyConceptArr")]
    sofa = _find_sofa(root, annotations)
    original_text = sofa.get("sofaString", "")
    text = re.sub("\r\n?", "\n", original_text)
    convert_offset = _build_offset_converter(original_text)

    mentions: set[ConceptMention] = set()
    concepts: dict[str, Concept] = {}
    for annotation in annotations:
        if annotation.get("sofa") != sofa.get(_ID_ATTRIBUTE):
            continue
        start, end = _read_span(annotation, convert_offset, len(text))
        modifiers = _read_modifiers(annotation)
        for concept in _read_concepts(annotation, elements):
            concepts.setdefault(concept.id, concept)
            mentions.add(ConceptMention(start, end, concept.id, **modifiers))
    return text, sorted(mentions), sorted(concepts.values())


def _read_modifiers(annotation: Element) -> dict[str, bool]:
    """Return the fields of `ConceptMention` that the attributes of cTAKES's IdentifiedAnnotation determine."""
    return {
        "negated": annotation.get("polarity") == "-1",
        "family": annotation.get("subject", "") not in ("", "patient"),  # A relative, a donor or anyone else.
        "history": annotation.get("historyOf") == "1",
        "hypothetical": "true" in (annotation.get("conditional"), annotation.get("generic")),
        "uncertain": annotation.get("uncertainty") == "1",
    }


def _parse_xml(file: IO[bytes]) -> Element:
    try:
        root: Element | None = parse(file, forbid_dtd=True).getroot()
    except DefusedXmlException:
        raise EngineError("The file declares a document type or entities, which cTAKES never does.") from None
    except ParseError as error:
        raise EngineError(f"Line {error.position[0]}: this is not well-formed XML.") from None
    except LookupError, ValueError:
        raise EngineError("The file's encoding cannot be read. Save it as UTF-8.") from None
    assert root is not None
    return root


def _find_sofa(root: Element, annotations: list[Element]) -> Element:
    """Return the first text element that has annotations, or else the first text element."""
    sofas = [sofa for sofa in root.findall(_SOFA_TAG) if sofa.get("sofaString") is not None]
    if not sofas:
        raise EngineError("The file holds no note text. Is it XMI output from cTAKES?")
    annotated_ids = {annotation.get("sofa") for annotation in annotations}
    return next((sofa for sofa in sofas if sofa.get(_ID_ATTRIBUTE) in annotated_ids), sofas[0])


def _build_offset_converter(original_text: str) -> Callable[[int], int]:
    """Return a function from a UTF-16 offset in `original_text` to a code point offset in the normalized text."""
    pair_ends = []
    surrogate_pair_count = 0
    for match in _TWO_CODE_UNITS.finditer(original_text):
        surrogate_pair_count += match[0] != "\r\n"
        pair_ends.append(match.end() + surrogate_pair_count)
    return lambda offset: offset - bisect_right(pair_ends, offset)


def _read_span(annotation: Element, convert_offset: Callable[[int], int], text_length: int) -> tuple[int, int]:
    offsets = annotation.get("begin", "0"), annotation.get("end", "0")
    if all(offset.isdecimal() and len(offset) <= _MAX_OFFSET_DIGITS for offset in offsets):
        start, end = (convert_offset(int(offset)) for offset in offsets)
        if start < end <= text_length:
            return start, end
    raise EngineError("A mention in the file lies outside the note's text.")


def _read_concepts(annotation: Element, elements: dict[str, Element]) -> Iterator[Concept]:
    concept_elements = []
    try:
        for reference in annotation.get("ontologyConceptArr", "").split():
            # In some cTAKES versions, the reference is to an array element that lists the concepts.
            element_ids = elements[reference].get("elements", reference).split()
            concept_elements += [elements[element_id] for element_id in element_ids]
    except KeyError:
        raise EngineError("A mention refers to a concept that is not in the file.") from None
    for element in concept_elements:
        if concept_id := _get_concept_id(element):
            group = get_semantic_group([element.get("tui", "")])
            yield Concept(concept_id, element.get("preferredText") or concept_id, group, "cTAKES")


def _get_concept_id(element: Element) -> str | None:
    if cui := element.get("cui"):
        return cui
    scheme = element.get("codingScheme")
    code = element.get("code")
    return f"{scheme}:{code}" if scheme and code else None
