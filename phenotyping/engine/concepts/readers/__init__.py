"""Readers of vocabulary files (UMLS, cTAKES BSV, OBO and delimited tables), and of cTAKES output (`xmi`)."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain, islice

from phenotyping.engine.concepts.readers.bsv import read_bsv
from phenotyping.engine.concepts.readers.files import LineOpener, VocabularyFile
from phenotyping.engine.concepts.readers.obo import read_obo, read_source
from phenotyping.engine.concepts.readers.table import read_table
from phenotyping.engine.concepts.readers.umls import read_umls
from phenotyping.engine.concepts.vocabulary import Vocabulary, VocabularyEntry
from phenotyping.engine.errors import EngineError

_SAMPLE_LINE_COUNT = 50
_MAX_ABBREVIATION_LENGTH = 3
_UPPER_CASE_WORD = re.compile(r"[^\W\d_]{5}")
_CONTENT_SIGNATURES = {
    "mrconso": re.compile(r"\AC\w?\d+\|[A-Z]{3}\|(?:[^|\n]*\|){15}"),
    "mrsty": re.compile(r"\AC\w?\d+\|T\d{3}\|[AB][\d.]*\|[^|\n]*\|AT"),
    "obo": re.compile(r"^(?:format-version:|\[Term\])", re.MULTILINE),
}
_SINGLE_FILE_READERS = {"bsv": read_bsv, "obo": read_obo, "table": read_table}


def read_vocabulary(
    files: Mapping[str, LineOpener],
    *,
    sources: Collection[str] = (),
    semantic_types: Collection[str] = (),
    languages: Collection[str] = ("ENG",),
    missing_markers: Collection[str] = (),
) -> Vocabulary:
    """Build one vocabulary from `files`, which are keyed by file name.

    `sources`, `semantic_types` and `languages` filter UMLS files. In a table, `missing_markers` are empty cells.
    """
    if not files:
        raise EngineError("Choose a vocabulary file.")
    files_by_format: dict[str, list[VocabularyFile]] = defaultdict(list)
    for name in sorted(files):
        file = VocabularyFile(name, files[name], missing_markers)
        files_by_format[_detect_format(file)].append(file)

    readers: list[Iterable[VocabularyEntry]] = []
    if files_by_format["mrconso"]:
        readers.append(
            read_umls(files_by_format["mrconso"], files_by_format["mrsty"], sources, semantic_types, languages)
        )
    elif files_by_format["mrsty"]:
        raise EngineError("MRSTY.RRF holds no terms. Add MRCONSO.RRF.")
    elif sources or semantic_types:
        raise EngineError("Sources and semantic types filter MRCONSO.RRF, which is not among the files.")
    for file_format, read_entries in _SINGLE_FILE_READERS.items():
        readers += [_restore_case(_list_entries(file, read_entries(file))) for file in files_by_format[file_format]]
    return Vocabulary(chain.from_iterable(readers), map(read_source, files_by_format["obo"]))


def _detect_format(file: VocabularyFile) -> str:
    """Detect the format from the content, since files get renamed, and otherwise from the name.

    Only its name distinguishes a BSV file from a table.
    """
    sample = "".join(line for _, line in islice(file.iterate_rows(), _SAMPLE_LINE_COUNT))
    for file_format, signature in _CONTENT_SIGNATURES.items():
        if signature.search(sample):
            return file_format
    name_parts = set(re.split(r"[\W_]", file.name.lower()))
    if name_parts.isdisjoint({"csv", "tsv"}):
        for file_format in (*_CONTENT_SIGNATURES, "bsv"):
            if file_format in name_parts:
                return file_format
    return "table"


def _list_entries(file: VocabularyFile, entries: Iterator[VocabularyEntry]) -> list[VocabularyEntry]:
    entry_list: list[VocabularyEntry] = [(concept, list(terms)) for concept, terms in entries]
    if not entry_list:
        raise EngineError(f"{file.name} holds no terms.")
    return entry_list


def _restore_case(entries: list[VocabularyEntry]) -> list[VocabularyEntry]:
    """Lower the case of a file that is written wholly in capitals, where FEVER is not an abbreviation.

    A short term in capitals matches only capitals. A file with no word of five letters is a list of abbreviations,
    and the shortest terms of any file are taken for abbreviations.
    """
    all_terms = " ".join(term for _, terms in entries for term in terms)
    if not all_terms.isupper() or not _UPPER_CASE_WORD.search(all_terms):
        return entries
    return [
        (concept, [term.lower() if len(term) > _MAX_ABBREVIATION_LENGTH else term for term in terms])
        for concept, terms in entries
    ]
