"""Removing the rows that unfinished imports of notes have written."""

from django.db.models import F, QuerySet

from chartreview.lib.db.bulk import delete_with_dependants
from chartreview.lib.formatting import format_count
from chartreview.notes.models import Chart, Import
from chartreview.notes.patients import delete_empty_patients
from chartreview.notes.splits import restore_default_splits
from chartreview.studies.actions import lock_study
from chartreview.studies.models import Study


def remove_unfinished_imports(study: Study, imports: QuerySet[Import]) -> list[str]:
    """Delete the unpublished rows of those of `imports` that are unfinished. Call it in a transaction.

    In a database from an earlier release, a later import may have published some of their notes. Those stay, and
    their import is marked as finished so that it can be undone. Return the sentences that report this.
    """
    lock_study(study)
    unfinished_imports = list(imports.filter(finished=False).defer("skipped"))
    if not unfinished_imports:
        return []
    report = []
    for source in unfinished_imports:
        delete_with_dependants(source.notes.filter(pk__gt=F("chart__last_note_id")))
        if published_count := source.notes.count():
            sentence = f"This import was interrupted. Kept, for being in use: {format_count(published_count, 'note')}."
            Import.objects.filter(pk=source.pk).update(finished=True, report=[sentence])
            report.append(sentence)
        else:
            source.delete()
    delete_with_dependants(Chart.objects.filter(study=study, last_note_id=0, notes=None))
    delete_empty_patients(study.patients.all())
    restore_default_splits(study)
    return report
