"""The default vocabulary, which merges several openly licensed sources and ChartReview's own supplement."""

import re
from collections.abc import Iterator
from itertools import chain

from phenotyping.engine.concepts import open_sources
from phenotyping.engine.concepts.merging import merge_entries
from phenotyping.engine.concepts.vocabulary import Concept, SemanticGroup, Vocabulary, VocabularyEntry, VocabularySource
from phenotyping.engine.concepts.word_lists import DATA_DIRECTORY, load_common_words
from phenotyping.engine.preprocessing.phrase_lists import read_toml, split_phrase_list

SUPPLEMENT = VocabularySource("ChartReview supplement", "Same licence as ChartReview")
# An inverted heading ("pain, chest") or a term with a gloss matches only across the items of a list, if at all.
_INVERSION_OR_GLOSS = re.compile(r",(?! type)|[()\[\];:]")
# The open sources' shorter terms are mostly the initials of rare syndromes, which mean something else in a note.
_MIN_TERM_LENGTH = 4


def build_default_vocabulary() -> Vocabulary:
    """Build the vocabulary from the installed data packages. This takes several seconds, so store the result."""
    entries = chain(
        open_sources.read_hpo_phenotypes(),  # HPO comes first, so that a merged concept has its UMLS CUI as its id.
        open_sources.read_mesh_diseases(),
        open_sources.read_mondo_diseases(),
        open_sources.read_drugs(),
        open_sources.read_uberon_anatomy(),
        _read_combination_drugs(),
    )
    usable_entries = ((concept, list(filter(_is_usable_term, terms))) for concept, terms in entries)
    merged_entries = merge_entries(usable_entries, overrides=read_supplement(), relations=read_relations())
    return Vocabulary(merged_entries, [*open_sources.SOURCES, SUPPLEMENT])


def read_supplement() -> Iterator[VocabularyEntry]:
    for group, terms_by_name in read_toml(DATA_DIRECTORY / "supplement.toml").items():
        for name, terms in terms_by_name.items():
            yield _build_concept(name, SemanticGroup(group)), [name, *split_phrase_list(terms)]


def read_relations() -> Iterator[tuple[str, str]]:
    """Yield the supplement's pairs of a narrower and a broader concept, each as an id or a term."""
    for broader_term, narrower_terms in read_toml(DATA_DIRECTORY / "narrower_concepts.toml").items():
        for narrower_term in split_phrase_list(narrower_terms):
            yield narrower_term, broader_term
    for product, _ in _read_combination_drugs():
        for ingredient in product.name.split("/"):
            yield product.id, ingredient


def _read_combination_drugs() -> Iterator[VocabularyEntry]:
    for name, brands in read_toml(DATA_DIRECTORY / "combination_drugs.toml").items():
        yield _build_concept(name, SemanticGroup.DRUG), split_phrase_list(brands)


def _build_concept(name: str, group: SemanticGroup) -> Concept:
    slug = re.sub(r"\W+", "-", name.lower())
    return Concept(f"CR:{slug}", name, group, SUPPLEMENT.name)


def _is_usable_term(term: str) -> bool:
    word = term.lower()
    common_words = load_common_words()
    is_common = word in common_words or word.removesuffix("s") in common_words
    return len(term) >= _MIN_TERM_LENGTH and not is_common and not _INVERSION_OR_GLOSS.search(term)
