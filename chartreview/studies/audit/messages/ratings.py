"""Audit messages for ratings and adjudication."""

MESSAGES = {
    "chart.put_off": "Put a chart off until later",
    "decision.amended": "Amended {amended} of the adjudicated decisions",
    "decision.undone": "Undid {undone} of the adjudicated decisions",
    "dispute.decided": "Decided {decided} of the disputes",
    "labels.referred": "Sent labels of {phenotype} to a senior",
    "rating.amended": "Amended a rating",
    "rating.submitted": "Rated a chart",
}
