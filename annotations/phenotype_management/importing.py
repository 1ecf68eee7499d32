"""Creating and updating phenotypes from a table, all or nothing."""

from collections import Counter
from enum import StrEnum
from typing import IO

from django.db import models, transaction

from annotations.phenotype_management import queries
from annotations.phenotype_management.actions import create_phenotype, update_phenotype
from annotations.phenotype_management.phenotype_files import PhenotypeEntry, prefix_row_number, read_phenotype_file
from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.queries import find_phenotype
from annotations.phenotypes.validation import normalize_definition_text
from chartreview.lib.exceptions import UserError
from chartreview.lib.formatting import format_count
from chartreview.studies.access import Actor
from chartreview.studies.actions import lock_study
from chartreview.studies.models import Role


class DefinitionChange(models.TextChoices):
    """What a file changes, where it replaces the definition of a phenotype that has answers."""

    WORDING = "wording", "Only the wording. Earlier answers still count."
    MEANING = "meaning", "The meaning. Earlier answers are kept but no longer count."


class EntryOutcome(StrEnum):
    ADDED = "added"
    UPDATED = "updated"
    UNCHANGED = "unchanged"


def import_phenotypes(*, actor: Actor, file: IO[bytes], definition_change: str = "") -> list[str]:
    """Create or update a phenotype for each name in `file`, and return the sentences of the report.

    An empty cell leaves the stored value as it is. `definition_change` is a `DefinitionChange`, or "" for neither.
    """
    actor.require_role(Role.ADMIN)
    phenotype_file = read_phenotype_file(file)
    counts = Counter[EntryOutcome]()
    with transaction.atomic():
        lock_study(actor.study)
        for entry in phenotype_file.entries:
            with prefix_row_number(entry.row_number):
                counts[_store_entry(actor, entry, definition_change)] += 1
    outcomes = ", ".join(f"{counts[outcome]} {outcome}" for outcome in EntryOutcome if counts[outcome])
    return [f"Read {format_count(counts.total(), 'phenotype')}: {outcomes}.", *phenotype_file.remarks]


def _store_entry(actor: Actor, entry: PhenotypeEntry, definition_change: str) -> EntryOutcome:
    phenotype = find_phenotype(actor.study, entry.name)
    if phenotype is None:
        create_phenotype(actor=actor, name=entry.name, text=entry.text, keywords=entry.keywords)
        return EntryOutcome.ADDED
    definition = phenotype.current_definition
    stored_text = normalize_definition_text(definition.text)
    text = entry.text or stored_text
    keywords = entry.keywords or phenotype.keywords
    if text == stored_text and keywords == phenotype.keywords:
        return EntryOutcome.UNCHANGED
    # A first definition, as for a phenotype that a file of labels created, only states the existing meaning.
    is_text_replaced = stored_text not in ("", text)
    update_phenotype(
        actor=actor,
        phenotype=phenotype,
        name=phenotype.name,
        text=text,
        keywords=keywords,
        scale=definition.scale,
        new_meaning=is_text_replaced and _is_new_meaning(phenotype, definition_change),
    )
    return EntryOutcome.UPDATED


def _is_new_meaning(phenotype: Phenotype, definition_change: str) -> bool:
    if not definition_change and queries.has_answers(phenotype):
        raise UserError(
            f"This changes the definition of {phenotype}, which has answers. Say whether only the wording changed, "
            "or the meaning. On the command line, add --definition-change wording or --definition-change meaning."
        )
    return definition_change == DefinitionChange.MEANING
