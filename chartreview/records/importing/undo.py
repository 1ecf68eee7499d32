"""Undoing an import of structured data in batches, with the same result as if the file had never been imported."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any

from django.db.models import Count, Exists, OuterRef, QuerySet

from chartreview.lib.db.bulk import delete_rows, delete_with_dependants
from chartreview.lib.db.expressions import ValueList
from chartreview.notes.importing.repeats import pop_earliest_repeats
from chartreview.notes.models import Import, Patient
from chartreview.notes.patients import delete_empty_patients
from chartreview.records.importing.roster import EncounterDetails, upsert_encounters
from chartreview.records.models import Encounter, Fact, RepeatedFact, RosterEntry, get_fact_noun
from chartreview.studies.models import Study

ENTRY_NOUN = "roster row"


def count_removable_records(source: Import) -> dict[str, int]:
    """Count, by noun, the rows that undoing `source` would delete."""
    other_entries = RosterEntry.objects.filter(encounter=OuterRef("pk")).exclude(source=source)
    encounters = Encounter.objects.filter(~Exists(other_entries), roster_entries__source=source)
    entry_counts = Counter({ENTRY_NOUN: source.roster_entries.count()})
    return dict(
        entry_counts + _count_encounters_and_facts(encounters) + _count_facts(source.facts.filter(repeats=None))
    )


def count_shared_encounters(source: Import) -> int:
    """Count the encounters of `source` that another roster lists too."""
    other_entries = RosterEntry.objects.filter(encounter=OuterRef("encounter")).exclude(source=source)
    return source.roster_entries.filter(Exists(other_entries)).count()


def remove_roster_entries(source: Import, pks: Collection[int]) -> Counter[str]:
    """Delete the roster entries `pks` of `source`, and return the counts of deleted rows by noun.

    An encounter takes its details from its remaining entries. One with none is deleted, with its facts.
    """
    entries = RosterEntry.objects.filter(pk__in=ValueList(pks))
    encounter_pks = list(entries.values_list("encounter", flat=True))
    encounters = Encounter.objects.filter(pk__in=ValueList(encounter_pks))
    delete_rows(entries)
    _recompute_details(source.study, encounters)

    unlisted_encounters = encounters.filter(roster_entries=None)
    counts = Counter({ENTRY_NOUN: len(pks)}) + _count_encounters_and_facts(unlisted_encounters)
    patient_pks = set(unlisted_encounters.values_list("patient", flat=True))
    delete_with_dependants(unlisted_encounters)
    delete_empty_patients(Patient.objects.filter(pk__in=ValueList(patient_pks)))
    return counts


def remove_repeated_facts(source: Import, pks: Collection[int]) -> Counter[str]:
    """Delete the repeats `pks` of `source`. No fact is deleted, so the returned counts are empty."""
    delete_rows(RepeatedFact.objects.filter(pk__in=ValueList(pks)))
    return Counter()


def remove_facts(source: Import, pks: Collection[int]) -> Counter[str]:
    """Delete the facts `pks` of `source`, and return their counts by noun.

    A fact that later imports repeated is transferred to the earliest of them instead.
    """
    removable_pks = set(pks)
    repeats = RepeatedFact.objects.filter(fact__in=ValueList(pks))
    for successor, inherited_pks in pop_earliest_repeats(repeats, "fact").items():
        Fact.objects.filter(pk__in=ValueList(inherited_pks)).update(source=successor)
        removable_pks.difference_update(inherited_pks)
    facts = Fact.objects.filter(pk__in=ValueList(removable_pks))
    counts = _count_facts(facts)
    delete_rows(facts)
    return counts


def _recompute_details(study: Study, encounters: QuerySet[Encounter]) -> None:
    """Set the details of `encounters` to those of their roster entries, merged in import order."""
    entries = RosterEntry.objects.filter(encounter__in=encounters).order_by("pk")
    entry_rows = entries.values_list("encounter__external_id", "encounter__patient", "details")
    merged_details = defaultdict[tuple[str, int], dict[str, Any]](dict)
    for encounter_id, patient_pk, details in entry_rows:
        merged_details[encounter_id, patient_pk] |= details
    rows = (
        (encounter_id, patient_pk, EncounterDetails.from_json(details))
        for (encounter_id, patient_pk), details in merged_details.items()
    )
    upsert_encounters(study, rows)


def _count_encounters_and_facts(encounters: QuerySet[Encounter]) -> Counter[str]:
    return Counter(encounter=encounters.count()) + _count_facts(Fact.objects.filter(encounter__in=encounters))


def _count_facts(facts: QuerySet[Fact]) -> Counter[str]:
    counts_by_kind = facts.values_list("kind").annotate(Count("pk"))
    return Counter({get_fact_noun(kind): count for kind, count in counts_by_kind})
