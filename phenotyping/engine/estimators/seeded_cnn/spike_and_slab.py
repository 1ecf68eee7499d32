"""Logistic regression on the presence of phrases, with a spike-and-slab prior on each weight, fitted greedily."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from phenotyping.engine.arrays import FloatArray
from phenotyping.engine.inputs.phrase_index import Postings
from phenotyping.engine.preprocessing.batch import DEVICE

# The slab is a mixture of two distributions on these weights: one for a phrase that states the condition, and one for
# a phrase that is only correlated with it.
SLAB_WEIGHTS = (0.5, 1.0, 2.0, 3.0, 4.0, 5.5, 7.0)
EVIDENCE_DISTRIBUTION = (0.0, 0.0, 0.08, 0.23, 0.23, 0.23, 0.23)
CORRELATE_DISTRIBUTION = (0.7, 0.26, 0.04, 0.0, 0.0, 0.0, 0.0)
MAX_SELECTED_PHRASES = 16
INTERCEPT_NEWTON_STEPS = 2
PRIOR_PREVALENCE = 0.1
PRIOR_CHART_COUNT = 5  # The weight of PRIOR_PREVALENCE against the labels
# Of the exponential mean in equation 11. When most charts are negative, a small probability of a large weight matters
# more than the arithmetic mean reflects.
EXPONENTIAL_MEAN_RATE = 0.5


class WeightPosterior(NamedTuple):
    """Both are [phrases, folds]."""

    weights: FloatArray
    evidence_probabilities: FloatArray


def fit_spike_and_slab(
    postings: Postings,
    evidence_log_odds: FloatArray,
    correlate_log_odds: FloatArray,
    targets: Tensor,
    training_mask: Tensor,
    logit_offsets: Tensor,
) -> WeightPosterior:
    """Fit all folds at once. The prior log odds are [phrases, folds], and the tensors are [charts, folds]."""
    weights = torch.tensor(SLAB_WEIGHTS, device=DEVICE)
    evidence_log_prior = _compute_log_prior(evidence_log_odds, EVIDENCE_DISTRIBUTION)
    correlate_log_prior = _compute_log_prior(correlate_log_odds, CORRELATE_DISTRIBUTION)
    log_prior = torch.logaddexp(evidence_log_prior, correlate_log_prior)
    log_likelihoods = _select_greedily(postings, log_prior, weights, targets, training_mask, logit_offsets)

    probabilities = _compute_weight_probabilities(log_likelihoods + log_prior)
    mean_weights = (probabilities @ (EXPONENTIAL_MEAN_RATE * weights).expm1()).log1p() / EXPONENTIAL_MEAN_RATE
    is_evidence_weight = torch.tensor(CORRELATE_DISTRIBUTION, device=DEVICE) == 0
    evidence_probabilities = probabilities @ is_evidence_weight.float()
    return WeightPosterior(mean_weights.double().numpy(force=True), evidence_probabilities.double().numpy(force=True))


def _compute_log_prior(log_odds: FloatArray, distribution: tuple[float, ...]) -> Tensor:
    """Return the prior log odds of each slab weight against zero: [phrases, folds, weights]."""
    probabilities = torch.tensor(distribution, device=DEVICE)
    return torch.from_numpy(log_odds).to(probabilities)[..., None] + probabilities.log()


def _select_greedily(
    postings: Postings,
    log_prior: Tensor,
    weights: Tensor,
    targets: Tensor,
    training_mask: Tensor,
    logit_offsets: Tensor,
) -> Tensor:
    """Add each fold's most probable phrase to its model, repeatedly, and return the log-likelihood ratios.

    The result is [phrases, folds, weights]. A selected phrase keeps the ratios that it had when it was selected.
    """
    positive_counts = (targets * training_mask).sum(0)
    prevalences = (positive_counts + PRIOR_PREVALENCE * PRIOR_CHART_COUNT) / (training_mask.sum(0) + PRIOR_CHART_COUNT)
    logits = (prevalences / 2).logit() + logit_offsets
    is_selected = torch.zeros_like(log_prior[..., 0], dtype=torch.bool)
    log_likelihoods = torch.zeros_like(log_prior)
    for _ in range(min(MAX_SELECTED_PHRASES, len(log_prior))):
        # Equation 10
        increases = functional.softplus(logits[..., None] + weights) - functional.softplus(logits)[..., None]
        chart_ratios = (targets[..., None] * weights - increases) * training_mask[..., None]
        log_likelihoods = torch.where(is_selected[..., None], log_likelihoods, postings.sum_values(chart_ratios))
        log_odds = log_likelihoods + log_prior

        best_log_odds, best_phrases = log_odds.logsumexp(2).masked_fill(is_selected, -torch.inf).max(0)
        is_improved = best_log_odds > 0
        if not is_improved.any():
            break
        for fold, phrase in enumerate(best_phrases.tolist()):
            if is_improved[fold]:
                is_selected[phrase, fold] = True
                mean_weight = _compute_weight_probabilities(log_odds[phrase, fold]) @ weights
                logits[postings.get_charts(phrase), fold] += mean_weight
        for _ in range(INTERCEPT_NEWTON_STEPS):
            logits -= _compute_intercept_steps(logits, positive_counts, training_mask) * is_improved
    return log_likelihoods


def _compute_intercept_steps(logits: Tensor, positive_counts: Tensor, training_mask: Tensor) -> Tensor:
    """Return each fold's clipped Newton step towards predicting its smoothed number of positives."""
    probabilities = logits.sigmoid() * training_mask
    steps = (probabilities.sum(0) - positive_counts - 0.5) / (probabilities * (1 - probabilities)).sum(0)
    return steps.clamp(-1, 1)


def _compute_weight_probabilities(log_odds: Tensor) -> Tensor:
    """Return the probability of each slab weight, given its `log_odds` against a weight of zero."""
    return functional.pad(log_odds, (0, 1)).softmax(-1)[..., :-1]
