"""Audit messages for reading and exporting data."""

MESSAGES = {
    "charts.listed": "Saw ids in a list or an export",
    "concepts.read": "Exported the concepts in the notes",
    "notes.read": "Read notes, or passages of them",
    "notes.searched": "Searched the notes",
    "revealed.agreement": "Saw charts behind a table of agreement",
    "revealed.chart": "Saw a chart’s labels or model output",
    "revealed.cohort": "Saw charts in a cohort or a search",
    "revealed.corrections": "Saw corrections",
    "revealed.disputes": "Read a chart to settle a dispute",
    "revealed.export": "Exported ratings, labels or model output",
    "revealed.highlights": "Saw a model’s highlights while rating",
    "revealed.labels": "Saw labels",
    "revealed.list": "Saw charts in a list, with their labels or model output",
    "revealed.overruled": "Saw where a senior decided otherwise",
    "revealed.phrases": "Saw passages, as examples of what a model learned",
    "revealed.predictions": "Saw model output",
    "revealed.ratings": "Saw ratings",
    "revealed.results": "Saw charts behind a model’s results",
    "revealed.review": "Saw what reviewers decided",
    "table.exported": "Exported the {table} as {format}",
}
