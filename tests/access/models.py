from annotations.rules.presets import add_preset
from chartreview.studies.access import build_operator
from phenotyping.concepts.vocabularies import store_vocabulary
from phenotyping.engine.concepts.vocabulary import Concept, Vocabulary
from phenotyping.evaluation.actions import evaluate_on_test_set, request_global_explanations
from phenotyping.training.recipes import Recipe
from tests.access.roles import ADMIN, EVERYONE, LEADS, READERS
from tests.support import studies

ROLES_BY_URL_NAMES = [
    (EVERYONE, "api-phrases-list api-phrases-detail"),
    (EVERYONE - ADMIN, "rate-phrases api-phrases-rate"),
    (READERS, "charts chart find-chart second-opinion model model-charts learned"),
    (READERS, "api-models-list api-models-detail api-models-results api-models-learned api-models-measurements"),
    (READERS, "api-predictions-list api-predictions-detail"),
    (LEADS, "dictionary api-vocabularies-list api-vocabularies-search api-vocabularies-dictionary"),
    (ADMIN, "models activate-model upload-bundle bundle recalibrate evaluate-model set-threshold doubted vet"),
    (ADMIN, "refresh-metrics"),
    (ADMIN, "comparisons comparison phrase-studies planner report concepts upload-vocabulary"),
    (ADMIN, "records preset new-rule edit-rule api-records-list api-rules-list api-rules-detail api-rules-preset"),
    (ADMIN, "api-models-activate api-models-evaluate api-models-threshold api-models-doubted api-models-refer"),
    (ADMIN, "api-models-vet api-models-bundle api-models-import api-models-recalibrate api-reports-summary"),
    (ADMIN, "api-comparisons-list api-comparisons-detail api-phrases-outcome api-vocabularies-upload"),
    (ADMIN, "api-vocabularies-count"),
]
ADMIN_WRITES = {"api-models-list": "post", "api-phrases-list": "post"}


def create_objects(study, chart):
    actor, model = build_operator(study), study.phenotypes.first().trained_models.get(active=True)
    comparison = studies.train_models(actor, recipes=[Recipe("logistic"), Recipe("naive-bayes")], compare=True)
    studies.run_job(request_global_explanations(actor=actor, models=[model], phrase_study_name="Phrases"))
    store_vocabulary(study, Vocabulary([(Concept("C1", "Vodka"), ["vodka"])]), "Drinks")
    add_preset(actor=actor, preset="frequent-flyers")
    phrases = study.phrase_studies.get().pk
    look = evaluate_on_test_set(actor=actor, model=model).pk
    return {
        "comparison": comparison.pk,
        "phrase_study": phrases,
        "phrase": phrases,
        "rule": study.rules.get().pk,
        "look": look,
    }
