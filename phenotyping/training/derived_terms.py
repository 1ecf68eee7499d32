"""The terms that a model derives from a phenotype's name, definition and keywords, and an admin's removal of them."""

import json
from collections.abc import Collection
from typing import NamedTuple

from django.db import transaction

from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.queries import check_not_retired, reload_phenotype
from chartreview.lib.exceptions import ConflictError
from chartreview.notes.models import compute_digest
from chartreview.studies.access import Actor
from chartreview.studies.actions import lock_study
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import Role
from phenotyping.concepts.vocabularies import get_imported_vocabulary
from phenotyping.engine.api import DerivedTerm, TermSource
from phenotyping.training.models import DerivedTermList, RemovedTerm

SOURCE_TITLES = {
    TermSource.NAME: "The name",
    TermSource.DEFINITION: "The definition",
    TermSource.SYNONYM: "A synonym in the vocabulary",
    TermSource.NARROWER: "A narrower concept in the vocabulary",
    TermSource.SIMILAR: "Used similarly in the notes",
    TermSource.TOPIC: "Found in the same passages",
}


class TermRow(NamedTuple):
    text: str
    source: TermSource
    weight: float
    is_removed: bool

    @property
    def source_title(self) -> str:
        return SOURCE_TITLES[self.source]


def compute_input_digest(phenotype: Phenotype) -> str:
    """Return a digest of everything but the word vectors that the derived terms of `phenotype` depend on."""
    vocabulary = get_imported_vocabulary(phenotype.study)
    fingerprint = vocabulary.fingerprint if vocabulary else ""
    return compute_digest(
        json.dumps([phenotype.name, phenotype.current_definition.text, phenotype.keywords, fingerprint])
    )


def find_term_list(phenotype: Phenotype) -> DerivedTermList | None:
    """Return the terms that were last derived with the newest word vectors."""
    return DerivedTermList.objects.filter(phenotype=phenotype).order_by("vectors_id").last()


def list_term_rows(phenotype: Phenotype) -> list[TermRow]:
    term_list = find_term_list(phenotype)
    terms = term_list.list_terms() if term_list else []
    removed_texts = find_removed_texts(phenotype, terms)
    return [TermRow(term.text, term.source, term.weight, term.text in removed_texts) for term in terms]


def find_removed_texts(phenotype: Phenotype, terms: Collection[DerivedTerm]) -> set[str]:
    """Return the text of each of `terms` that an admin has removed."""
    digests = set(RemovedTerm.objects.filter(phenotype=phenotype).values_list("digest", flat=True))
    return {term.text for term in terms if compute_digest(term.text) in digests}


@transaction.atomic
def set_terms_removed(*, actor: Actor, phenotype: Phenotype, texts: Collection[str], removed: bool) -> None:
    """Remove the derived terms `texts` from later trainings of `phenotype`, or restore them. A repeat is a no-op."""
    actor.require_role(Role.ADMIN)
    lock_study(actor.study)
    reload_phenotype(phenotype)
    check_not_retired(phenotype)
    is_removed_by_text = {row.text: row.is_removed for row in list_term_rows(phenotype)}
    if not is_removed_by_text.keys() >= set(texts):
        raise ConflictError(f"That is not one of the terms that were derived for {phenotype}.")
    digests = {compute_digest(text) for text in texts if is_removed_by_text[text] != removed}
    if not digests:
        return
    if removed:
        RemovedTerm.objects.bulk_create(RemovedTerm(phenotype=phenotype, digest=digest) for digest in digests)
    else:
        RemovedTerm.objects.filter(phenotype=phenotype, digest__in=digests).delete()
    # A term can be a word from the notes, so the event holds only their number.
    record_event(actor, "terms.removed" if removed else "terms.restored", phenotype=phenotype.name, terms=len(digests))
