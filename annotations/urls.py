"""Collects the pages and API endpoints of the features of `annotations`."""

from annotations.adjudication import urls as adjudication
from annotations.agreement import urls as agreement
from annotations.importing import urls as importing
from annotations.phenotype_management import urls as phenotype_management
from annotations.rating import urls as rating
from annotations.round_management import urls as round_management
from annotations.rules import urls as rules

study_patterns = [
    *phenotype_management.study_patterns,
    *round_management.study_patterns,
    *rating.study_patterns,
    *adjudication.study_patterns,
    *agreement.study_patterns,
    *rules.study_patterns,
]

endpoints = {
    **phenotype_management.endpoints,
    **round_management.endpoints,
    **rating.endpoints,
    **adjudication.endpoints,
    **agreement.endpoints,
    **rules.endpoints,
    **importing.endpoints,
}
