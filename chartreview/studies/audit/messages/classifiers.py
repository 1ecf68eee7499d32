"""Audit messages for trained models and their evaluation."""

MESSAGES = {
    "model.activated": "Made v{version} the active model of {phenotype}",
    "model.exported": "Downloaded v{version} of {phenotype} to share",
    "model.frozen": "Froze v{version} of {phenotype} for {round}",
    "model.imported": "Imported a model of {phenotype}",
    "model.target_cleared": "Removed the threshold target of v{version} of {phenotype}",
    "model.tested": "Evaluated v{version} of {phenotype} on the test charts",
    "model.threshold_set": "Set the threshold of v{version} of {phenotype} to {threshold}",
    "model.trained": "Trained v{version} of {phenotype}",
    "model.vetted": "Vetted the words of v{version} of {phenotype}",
    "phrase_study.created": "Started the phrase study {name}",
    "phrases.rated": "Rated phrases for {phenotype} in {name}",
    "report.downloaded": "Downloaded the study report",
    "terms.removed": "Removed derived terms of {phenotype}",
    "terms.restored": "Restored derived terms of {phenotype}",
}
