"""The job that scores the labelled charts and then evaluates models on the test set."""

from chartreview.jobs.progress import ProgressStage
from chartreview.jobs.runner import JobRun
from chartreview.lib.formatting import format_count
from phenotyping.classifiers.errors import convert_engine_errors
from phenotyping.classifiers.queries import get_ready_models
from phenotyping.evaluation.actions import evaluate_models
from phenotyping.scoring.tasks.predictions import score_unscored_charts


@convert_engine_errors()
def run_evaluation(run: JobRun) -> None:
    models = list(get_ready_models(run.job.study).filter(pk__in=run.job.arguments["models"], phenotype__retired=False))
    score_unscored_charts(ProgressStage(run, "Scoring the labelled charts"), models, only_labelled=True)
    with run.transaction():
        evaluations = evaluate_models(actor=run.job.actor, models=models)
        run.finish([f"Evaluated {format_count(len(evaluations), 'model')} on the test charts."])
