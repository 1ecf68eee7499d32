"""Computing one model's integrated gradients for one chart."""

from chartreview.jobs.runner import JobRun
from chartreview.notes.queries import get_published_charts
from phenotyping.classifiers.errors import convert_engine_errors
from phenotyping.classifiers.queries import get_ready_models
from phenotyping.engine.worker_api import compute_word_attributions
from phenotyping.scoring.tasks.documents import DocumentLoader, load_classifier
from phenotyping.scoring.tasks.threads import limit_thread_count


@convert_engine_errors()
def run_attribution(run: JobRun) -> None:
    """Handle ATTRIBUTION_JOB."""
    run.report_progress("Computing integrated gradients", 0)
    limit_thread_count()
    model = get_ready_models(run.job.study).get(pk=run.job.arguments["model"])
    chart = get_published_charts(run.job.study).get(pk=run.job.arguments["chart"])
    classifier, patient_folds = load_classifier(model)
    document_loader = DocumentLoader.for_model(model)
    documents = document_loader.load_charts({chart.pk: chart.last_note_id})[chart.pk]
    held_out_fold = patient_folds.get(str(chart.patient_id))
    highlights = compute_word_attributions(classifier, document_loader.resources, documents, held_out_fold)
    with run.transaction():
        model.attributions.update_or_create(
            chart=chart, defaults={"last_note_id": chart.last_note_id, "highlights": highlights}
        )
        run.finish([f"Explained one chart with {model}."])
