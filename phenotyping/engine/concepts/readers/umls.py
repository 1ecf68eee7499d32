"""A streaming reader of the UMLS Metathesaurus: terms (atoms) in MRCONSO.RRF, and semantic types in MRSTY.RRF."""

import sys
from collections.abc import Collection, Iterator
from functools import cache
from itertools import groupby
from operator import itemgetter

from phenotyping.engine.concepts.readers.files import VocabularyFile
from phenotyping.engine.concepts.semantic_types import get_semantic_group
from phenotyping.engine.concepts.vocabulary import Concept, VocabularyEntry
from phenotyping.engine.errors import EngineError

# Column indices of both files
CUI = 0
# Of MRCONSO.RRF
LANGUAGE = 1
TERM_STATUS = 2
STRING_TYPE = 4
IS_PREFERRED = 6
SOURCE = 11
STRING = 14
SUPPRESS = 16
# Of MRSTY.RRF
TUI = 1
TYPE_NAME = 3

_SUPPRESSED_VALUES = {"O", "E", "Y"}
_MAX_LISTED_SOURCES = 30


def read_umls(
    mrconso_files: list[VocabularyFile],
    mrsty_files: list[VocabularyFile],
    sources: Collection[str],
    semantic_types: Collection[str],
    languages: Collection[str],
) -> Iterator[VocabularyEntry]:
    """Yield the concepts with the atoms that pass the three filters. An empty filter passes everything."""
    if semantic_types and not mrsty_files:
        raise EngineError("To filter by semantic type, add MRSTY.RRF.")
    tuis_by_cui = _read_semantic_types(mrsty_files, semantic_types)
    get_group = cache(lambda joined_tuis: get_semantic_group(joined_tuis.split()))
    is_empty = True
    for cui, atom_group in groupby(_read_atoms(mrconso_files, sources, languages), itemgetter(CUI)):
        if cui in tuis_by_cui or not semantic_types:
            is_empty = False
            atoms = list(atom_group)
            name = max(atoms, key=_get_preference)[STRING]
            yield Concept(cui, name, get_group(tuis_by_cui.get(cui, "")), "UMLS"), [atom[STRING] for atom in atoms]
    if is_empty:
        raise EngineError("No row of MRCONSO.RRF has the chosen sources, semantic types and languages.")


def _read_atoms(
    files: list[VocabularyFile], sources: Collection[str], languages: Collection[str]
) -> Iterator[list[str]]:
    selected_sources = {source.strip().upper() for source in sources}
    selected_languages = {language.strip().upper() for language in languages}
    seen_sources = set()
    for atom in _read_rows(files, min_field_count=SUPPRESS + 1):
        seen_sources.add(atom[SOURCE])
        if selected_sources and atom[SOURCE] not in selected_sources:
            continue
        if selected_languages and atom[LANGUAGE] not in selected_languages:
            continue
        if atom[SUPPRESS] not in _SUPPRESSED_VALUES:
            yield atom
    if missing_sources := selected_sources - seen_sources:
        examples = ", ".join(sorted(seen_sources)[:_MAX_LISTED_SOURCES])
        raise EngineError(f"MRCONSO.RRF has no source named {min(missing_sources)}. Its sources include {examples}.")


def _read_semantic_types(files: list[VocabularyFile], semantic_types: Collection[str]) -> dict[str, str]:
    """Return each concept's selected TUIs as one interned string, which saves memory with millions of concepts.

    Each of `semantic_types` is a TUI or a type's name.
    """
    selected_types = {name.strip().lower(): name for name in semantic_types}
    tuis_by_cui: dict[str, str] = {}
    seen_types: set[str] = set()
    for row in _read_rows(files, min_field_count=TYPE_NAME + 1):
        tui = row[TUI].lower()
        type_name = row[TYPE_NAME].lower()
        if not selected_types or tui in selected_types or type_name in selected_types:
            seen_types.update((tui, type_name))
            tuis_by_cui[row[CUI]] = sys.intern(f"{tuis_by_cui.get(row[CUI], '')} {row[TUI]}")
    if missing_types := selected_types.keys() - seen_types:
        raise EngineError(f"MRSTY.RRF has no semantic type “{selected_types[min(missing_types)]}”.")
    return tuis_by_cui


def _read_rows(files: list[VocabularyFile], *, min_field_count: int) -> Iterator[list[str]]:
    for file in files:
        for row_number, line in file.iterate_rows():
            fields = line.rstrip("\r\n").split("|")
            if len(fields) < min_field_count:
                reason = f"it has {len(fields)} of at least {min_field_count} fields. Is it cut short?"
                raise file.build_error(row_number, reason)
            file.validate_id(row_number, fields[CUI])
            yield fields


def _get_preference(atom: list[str]) -> tuple[bool, bool, bool]:
    """Return a sort key that is highest for the atom that is the concept's preferred name."""
    return atom[TERM_STATUS] == "P", atom[STRING_TYPE] == "PF", atom[IS_PREFERRED] == "Y"
