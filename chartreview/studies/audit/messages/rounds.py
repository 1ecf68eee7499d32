"""Audit messages for phenotypes and rounds."""

MESSAGES = {
    "dictionary.changed": "Changed the dictionary of {phenotype}",
    "phenotype.created": "Defined {phenotype}",
    "phenotype.deleted": "Deleted {phenotype}",
    "phenotype.edited": "Edited {phenotype}, whose definition is at version {version}",
    "phenotype.keywords_changed": "Changed the keywords of {phenotype}",
    "phenotype.reopened": "Asked for {phenotype} to be rated again",
    "phenotype.restored": "Restored {phenotype}",
    "phenotype.retired": "Retired {phenotype}",
    "rater.admitted": "Admitted {person}, who had not passed {round}",
    "rater.judged": "Measured the agreement of {person} in {round}",
    "round.closed": "Closed {round}",
    "round.created": "Opened {round} as a {purpose} round",
    "round.deleted": "Deleted {round}",
    "round.rater_added": "Added {person} to {round}",
    "round.rater_left": "Took {person} out of {round}",
    "round.renamed": "Renamed {previous_name} to {round}",
    "round.reopened": "Reopened {round}",
}
