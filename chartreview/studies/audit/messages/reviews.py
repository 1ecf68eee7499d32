"""Audit messages for cohorts, reviews and corrections."""

MESSAGES = {
    "chart.reviewed": "Reviewed a chart for {phenotype}",
    "cohort.deleted": "Deleted cohort {cohort}",
    "cohort.exported": "Exported cohort {cohort}",
    "cohort.renamed": "Renamed cohort {cohort}",
    "cohort.saved": "Saved cohort {cohort}",
    "correction.made": "Corrected the model of {phenotype}",
    "correction.undone": "Undid a correction for {phenotype}",
    "review.undone": "Undid a review for {phenotype}",
    "reviews.training_allowed": "Let reviews train the models",
    "reviews.training_stopped": "Left reviews out of training",
}
