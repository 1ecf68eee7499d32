"""The sentences of an import's report about notes that duplicate others."""

from django.db.models import Count, Exists, OuterRef, Q

from chartreview.lib.db.postgresql import update_planner_statistics
from chartreview.lib.formatting import format_count
from chartreview.notes.duplicates.models import DuplicateNote
from chartreview.notes.models import Chart, Import, Note, Patient, Split


def report_exact_duplicates(source: Import) -> list[str]:
    """Report the notes of `source` that are identical to an earlier note. Call it once all of them are written."""
    update_planner_statistics(Note, Chart, Patient)
    # One pass over the study. A lookup by digest would visit the copies in every other study once for each note.
    texts = (
        Note.objects.filter(study=source.study_id)
        .values("digest")
        .annotate(
            note_count=Count("pk"),
            added_count=Count("pk", filter=Q(source=source)),
            split_count=Count("chart__patient__split", distinct=True),
        )
    )
    repeated_texts = list(texts.filter(note_count__gt=1, added_count__gt=0))
    if not repeated_texts:
        return []
    copy_count = sum(min(text["added_count"], text["note_count"] - 1) for text in repeated_texts)
    report = [
        f"Identical to another note: {format_count(copy_count, 'note')}, "
        f"of {format_count(len(repeated_texts), 'text')}."
    ]
    if cross_split_count := sum(text["split_count"] == len(Split) for text in repeated_texts):
        report.append(
            f"Patients in training and in testing share {format_count(cross_split_count, 'text')}. "
            "A chart that repeats a test chart is never trained on."
        )
    return report


def report_near_duplicates(source: Import) -> list[str]:
    """Report the notes of `source` that share a group with a different text. Call it once the groups are saved."""
    group_members = DuplicateNote.objects.filter(group_key=OuterRef("group_key"))
    has_different_member = Exists(group_members.exclude(note__digest=OuterRef("note__digest")))
    memberships = DuplicateNote.objects.filter(has_different_member, note__source=source)
    note_count = memberships.values("note").distinct().count()
    return [f"Nearly identical to another note: {format_count(note_count, 'note')}."] if note_count else []
