"""Builds cohort criteria and reviews from phenotype names and note numbers."""

from annotations.phenotype_management.actions import update_phenotype
from chartreview.notes.models import Chart
from phenotyping.cohorts.actions.reviews import record_review
from phenotyping.cohorts.criteria import CohortCriteria, PhenotypeCondition
from phenotyping.cohorts.export import EXPORT_COLUMNS, export_cohort_rows
from phenotyping.cohorts.selection import ChartSelection


def build_criteria(actor, *conditions, **other_criteria):
    """Return Criteria. Each of `conditions` is a tuple of a phenotype name, a status and optional bounds."""
    phenotype_ids = dict(actor.study.phenotypes.values_list("name", "pk"))
    return CohortCriteria(
        tuple(PhenotypeCondition(phenotype_ids[name], *arguments) for name, *arguments in conditions), **other_criteria
    )


def select_note_numbers(actor, *conditions, **other_criteria):
    charts = ChartSelection(actor, build_criteria(actor, *conditions, **other_criteria)).charts
    return {int(chart_id[1:]) for chart_id in charts.values_list("external_id", flat=True)}


def review_chart(actor, number, decision, **options):
    chart = Chart.objects.get(external_id=f"n{number}")
    alcohol = actor.study.phenotypes.get(name="Alcohol")
    return record_review(actor=actor, chart=chart, phenotype=alcohol, decision=decision, **options)


def export_cohort(actor, cohort):
    """Return the rows of the export by chart id, each as a dictionary."""
    return {row[0]: dict(zip(EXPORT_COLUMNS, row, strict=True)) for row in export_cohort_rows(actor, cohort)}


def change_meaning(actor, *, new_meaning=True):
    alcohol = actor.study.phenotypes.get(name="Alcohol")
    unchanged = {"name": alcohol.name, "keywords": alcohol.keywords, "scale": alcohol.current_definition.scale}
    update_phenotype(actor=actor, phenotype=alcohol, text="Current use only", new_meaning=new_meaning, **unchanged)
