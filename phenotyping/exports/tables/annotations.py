"""The tables of labels, ratings and inter-rater agreement."""

from itertools import chain

from annotations.agreement.report import AgreementOptions, AgreementReport, PairwiseAgreement, get_first_ratings
from annotations.labels.queries import get_settled_labels
from annotations.phenotypes.queries import get_all_phenotypes
from annotations.rating.queries import get_counted_ratings
from annotations.rounds.weights import compute_sampling_weights
from chartreview.studies.access import Actor
from phenotyping.exports.queries import RowIterator, iterate_unblinded_row_batches

LABEL_COLUMNS = ("chart_id", "phenotype", "label", "source", "definition_version", "weight")
RATING_COLUMNS = (
    "chart_id",
    "phenotype",
    "rater",
    "answer",
    "side",
    "first_answer",
    "round",
    "definition_version",
    "assisted",
    "highlights_shown",
    "seconds",
)
AGREEMENT_COLUMNS = (
    "phenotype",
    "rater_a",
    "rater_b",
    "n",
    "kappa",
    "low",
    "high",
    "raw_agreement",
    "weighted_kappa",
    "n_with_unsure",
    "kappa_with_unsure",
    "n_assisted",
    "kappa_assisted",
)


def generate_label_rows(actor: Actor) -> RowIterator:
    study = actor.study
    weights = {phenotype.pk: compute_sampling_weights(study, phenotype) for phenotype in get_all_phenotypes(study)}
    fields = ("phenotype", "chart__external_id", "phenotype__name", "positive", "source", "definition__version")
    rows = chain.from_iterable(iterate_unblinded_row_batches(actor, get_settled_labels(study), *fields))
    return ((*values, weights[phenotype_pk].get(chart_pk, 1)) for chart_pk, phenotype_pk, *values in rows)


def generate_rating_rows(actor: Actor) -> RowIterator:
    """Yield each current rating, with the answer that its rater gave before any amendment."""
    fields = (
        "current",
        "submission__chart__external_id",
        "phenotype__name",
        "submission__rater__username",
        "answer",
        "side",
        "submission__round__name",
        "definition__version",
        "submission__assisted",
        "submission__highlights_shown",
        "submission__seconds",
    )
    ratings = get_counted_ratings(actor.study)
    for rows in iterate_unblinded_row_batches(actor, ratings, *fields, chart_field="submission__chart"):
        first_answers: dict[tuple[str, str, str], str] = {}
        for _, is_current, chart_id, phenotype, rater, answer, side, *other_values in rows:
            first_answer = first_answers.setdefault((chart_id, phenotype, rater), answer)
            if is_current:
                yield chart_id, phenotype, rater, answer, side, first_answer, *other_values


def generate_agreement_rows(actor: Actor) -> RowIterator:
    """Yield a row for each phenotype and pair of raters that has blind or assisted ratings in common."""
    for phenotype in get_all_phenotypes(actor.study):
        ratings = get_first_ratings(phenotype)
        blind_pairs = _index_pairs(AgreementReport(phenotype, ratings, AgreementOptions()))
        pairs_with_unsure = _index_pairs(AgreementReport(phenotype, ratings, AgreementOptions("unsure")))
        assisted_pairs = _index_pairs(AgreementReport(phenotype, ratings, AgreementOptions(assisted=True)))
        for raters in sorted(blind_pairs.keys() | assisted_pairs.keys()):
            yield (
                phenotype.name,
                *raters,
                *_get_agreement_cells(blind_pairs.get(raters)),
                *_get_kappa_cells(pairs_with_unsure.get(raters)),
                *_get_kappa_cells(assisted_pairs.get(raters)),
            )


def _index_pairs(report: AgreementReport) -> dict[tuple[str, str], PairwiseAgreement]:
    return {pair.raters: pair for pair in report.pairs}


def _get_agreement_cells(pair: PairwiseAgreement | None) -> tuple[object, ...]:
    """Return n, kappa with its interval, the observed agreement and the weighted kappa."""
    if pair is None:
        return 0, None, None, None, None, None
    kappa = pair.kappa.estimate
    weighted_kappa = pair.weighted_kappa.estimate["value"] if pair.weighted_kappa else None
    return pair.kappa.n, kappa["value"], kappa["low"], kappa["high"], pair.observed_agreement["value"], weighted_kappa


def _get_kappa_cells(pair: PairwiseAgreement | None) -> tuple[int, float | None]:
    """Return n and kappa."""
    return (pair.kappa.n, pair.kappa.estimate["value"]) if pair else (0, None)
