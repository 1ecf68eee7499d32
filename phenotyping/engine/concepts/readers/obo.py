"""A reader of ontologies in the OBO flat file format."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import takewhile

from phenotyping.engine.concepts.readers.files import VocabularyFile
from phenotyping.engine.concepts.vocabulary import Concept, SemanticGroup, VocabularyEntry, VocabularySource

Stanza = dict[str, list[str]]
"""The values of each tag of one `[Term]` block. A missing tag has an empty list."""

_GROUP_BY_PREFIX = {
    **dict.fromkeys(("DOID", "MONDO", "ORDO", "ORPHANET"), SemanticGroup.DISORDER),
    **dict.fromkeys(("HP", "SYMP"), SemanticGroup.SYMPTOM),
    **dict.fromkeys(("CHEBI", "DRON"), SemanticGroup.DRUG),
    **dict.fromkeys(("UBERON", "FMA"), SemanticGroup.ANATOMY),
    "MAXO": SemanticGroup.PROCEDURE,
}
_SYNONYM = re.compile(r'"(?P<text>(?:[^"\\]|\\.)*)"\s*(?P<scope>\w*)')
_CUI = re.compile(r"UMLS(?:_CUI)?:(C\d{7})\b", re.IGNORECASE)
_COMMENT_OR_QUALIFIERS = re.compile(r"\s+(?:!.*|\{[^{}]*=.*\}.*)$")
_ESCAPE = re.compile(r"\\(.)")
# A broader or merely related synonym is not a mention of the concept. A synonym with no scope is RELATED.
_INCLUDED_SYNONYM_SCOPES = {"EXACT", "NARROW"}
_VERSION_HEADER = re.compile(r"data-version:\s*(\S+)")
_LICENCE_HEADER = re.compile(r'property_value:\s*\S*licen[cs]e\s+(?:"([^"]+)"|(\S+))')


def read_obo(file: VocabularyFile) -> Iterator[VocabularyEntry]:
    stanzas = {clean_value(stanza["id"][0]): stanza for stanza in read_stanzas(file)}
    entries = {term_id: build_entry(stanza, file.name) for term_id, stanza in stanzas.items()}
    return link_parents(entries, stanzas)


def read_source(file: VocabularyFile) -> VocabularySource:
    """Return the credit for `file`, with the version and licence that its header declares."""
    credits = []
    for line in takewhile(lambda line: not line.startswith("["), file.iterate_lines()):
        if match := _VERSION_HEADER.match(line):
            credits.append(f"version {match[1]}")
        elif match := _LICENCE_HEADER.match(line):
            credits.append(match[1] or match[2])
    return VocabularySource(file.name, ", ".join(credits))


def link_parents(entries: Mapping[str, VocabularyEntry], stanzas: Mapping[str, Stanza]) -> Iterator[VocabularyEntry]:
    """Yield each of `entries` with its is-a parents among them. Both arguments are keyed by OBO term id."""
    for term_id, (concept, terms) in entries.items():
        parent_term_ids = map(clean_value, stanzas[term_id]["is_a"])
        parent_ids = tuple(entries[parent][0].id for parent in parent_term_ids if parent in entries)
        yield concept._replace(parent_ids=parent_ids), terms


def read_stanzas(file: VocabularyFile) -> Iterator[Stanza]:
    """Yield the stanza of each term that has a name and is not obsolete."""
    for row_number, stanza in _split_stanzas(file):
        file.validate_id(row_number, clean_value(stanza["id"][0]) if stanza["id"] else "")
        if stanza["name"] and "true" not in map(clean_value, stanza["is_obsolete"]):
            yield stanza


def build_entry(stanza: Stanza, source_name: str) -> VocabularyEntry:
    term_id = clean_value(stanza["id"][0])
    name = clean_value(stanza["name"][0])
    group = _GROUP_BY_PREFIX.get(term_id.partition(":")[0].upper(), SemanticGroup.OTHER)
    # The lowest CUI is the oldest, which is usually the most general.
    cuis = [match[1].upper() for match in map(_CUI.match, stanza["xref"]) if match]
    matches = [match for match in map(_SYNONYM.match, stanza["synonym"]) if match]
    matches = [match for match in matches if match["scope"] in _INCLUDED_SYNONYM_SCOPES]
    matches += filter(None, map(_SYNONYM.match, stanza["exact_synonym"] + stanza["narrow_synonym"]))  # OBO 1.0
    synonyms = [_unescape(match["text"]) for match in matches]
    return Concept(min(cuis, default=term_id), name, group, source_name), [name, *synonyms]


def clean_value(value: str) -> str:
    """Return a tag's `value` without its comment, qualifiers and escapes."""
    return _unescape(_COMMENT_OR_QUALIFIERS.sub("", value))


def _unescape(value: str) -> str:
    return _ESCAPE.sub(lambda match: " " if match[1] in "ntW" else match[1], value)


def _split_stanzas(file: VocabularyFile) -> Iterator[tuple[int, Stanza]]:
    """Yield the row number and the stanza of each `[Term]` block."""
    term_row_number = None
    stanza: Stanza = defaultdict(list)
    for row_number, line in file.iterate_rows():
        if line.startswith("["):
            if term_row_number:
                yield term_row_number, stanza
            term_row_number = row_number if line.startswith("[Term]") else None
            stanza = defaultdict(list)
        else:
            tag, _, value = line.partition(":")
            stanza[tag.strip()].append(value.strip())
    if term_row_number:
        yield term_row_number, stanza
