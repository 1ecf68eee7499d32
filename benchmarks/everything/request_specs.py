"""The request to send to each URL that needs more than a plain GET."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from annotations.adjudication import actions
from benchmarks.data import PHENOTYPE_NAMES
from benchmarks.everything.fixtures import RequestFixtures
from phenotyping.cohorts.actions.reviews import record_review
from phenotyping.scoring.actions import request_scoring

UNTIMED_REASONS = {
    "adopt-study": "It is for a superuser, and writes one row.",
    **dict.fromkeys(
        ["provider", "provider-callback", "invitation-provider", "connect"], "Its time is the identity provider's."
    ),
    **dict.fromkeys(
        ["require-second-factor", "api-members-require-second-factor"], "It needs a one-time code, and writes one row."
    ),
    "health": "`serve` is timed until it answers.",
    "invitation": "Its time is that of hashing a password.",
    "setup": "It is there only until the first account exists.",
}


@dataclass(frozen=True)
class RequestSpec:
    method: str = "get"
    data: dict[str, Any] | Callable[[], dict[str, Any]] = field(default_factory=dict)
    note: str = ""
    """Distinguishes this request from others to the same URL."""
    url_arguments: Callable[[], dict[str, Any]] = dict
    """Creates the objects that only this request needs, and returns their URL arguments."""
    username: str = ""
    json: bool = False
    follow: bool = False
    streams: bool = False
    is_destructive: bool = False
    needs_worker: bool = False


class RequestSpecs(defaultdict[str, list[RequestSpec]]):
    def add(self, names: str, method: str = "get", data: Any = None, **options: Any) -> None:
        for name in names.split():
            self[name].append(RequestSpec(method, data or {}, **options))

    def post(self, names: str, data: Any = None, **options: Any) -> None:
        self.add(names, "post", data, **options)


def build_request_specs(fixtures: RequestFixtures) -> RequestSpecs:
    specs = RequestSpecs(list)
    for add_requests in (
        _add_account_requests,
        _add_labelling_requests,
        _add_model_requests,
        _add_keyword_and_correction_requests,
        _add_chart_requests,
        _add_import_requests,
    ):
        add_requests(specs, fixtures)
    return specs


def _add_account_requests(specs: RequestSpecs, fixtures: RequestFixtures) -> None:
    def create_token() -> dict[str, int]:
        return {"token": fixtures.ada.user.tokens.create(name="Script", digest="0").pk}

    specs.add("api-study-list api-members-list api-members-detail")
    specs.post("sign-out invite api-members-invite")
    specs.post("activity", {"ago": 0, "user": fixtures.ada.user.pk})
    specs.post("reset-second-factor api-members-reset-second-factor")
    specs.add("api-sightings-list", data={"patient_id": "p7"})
    specs.post("revoke-token", create_token)
    specs.post("api-study-list", {"name": "Another"})
    specs.post("api-members-list", {"username": "another", "roles": ["rater"]})
    specs.post("set-roles", {"roles": ["rater"]})
    specs.add("api-members-detail", "put", {"roles": ["rater"]})
    specs.post(
        "cancel-job api-jobs-cancel", url_arguments=lambda: {"job": request_scoring(actor=fixtures.ada, send=False).pk}
    )


def _add_labelling_requests(specs: RequestSpecs, fixtures: RequestFixtures) -> None:
    cell = {"a": "bystander", "b": "colleague", "row": "absent", "column": "absent"}
    specs.add("api-phenotypes-list api-phenotypes-detail api-rounds-list")
    specs.add("agreement-cell api-agreements-charts", data=cell)
    specs.post("api-phenotypes-list", {"name": "Another"})
    specs.add(
        "api-phenotypes-detail", "put", {"name": PHENOTYPE_NAMES[0], "definition": "Other words", "new_meaning": True}
    )
    specs.post("rate-again api-phenotypes-rate-again leave-round api-rounds-leave")
    specs.post("api-rounds-list", {"name": "Pilot", "purpose": "pilot", "raters": ["bystander", "colleague"]})
    specs.add("api-surveys-list")
    survey = {"phenotype": PHENOTYPE_NAMES[0], "size": 100}
    specs.add("api-surveys-preview", data=survey, url_arguments=fixtures.close_rounds)
    specs.add("preview-survey", data=survey | {"phenotype": fixtures.phenotype.pk}, url_arguments=fixtures.close_rounds)
    specs.post(
        "api-surveys-list",
        survey | {"name": "Survey", "raters": ["bystander", "colleague"]},
        url_arguments=fixtures.close_rounds,
        is_destructive=True,
    )
    specs.add("api-steerings-list api-curves-list")
    active = {"name": "Active", "raters": ["bystander", "colleague"], "size": 20, "phenotypes": PHENOTYPE_NAMES[:1]}
    specs.post("api-steerings-list", active, url_arguments=fixtures.close_rounds, is_destructive=True)
    specs.post("pick-again api-steerings-pick", url_arguments=fixtures.open_active_round)
    specs.post("api-curves-list", {"model": fixtures.url_arguments["model"]})
    specs.post("change-round", {"open": "no"})
    specs.post("api-rounds-change", {"open": False})
    specs.post("api-worksheets-next api-worksheets-put-off api-disputes-next")
    specs.post("save-draft submit put-off api-worksheets-draft api-worksheets-submit", fixtures.sheet, json=True)
    specs.post("api-disputes-decide", {"decision": "present", "last_note_id": fixtures.dispute.chart.last_note_id})
    _add_decision_requests(specs, fixtures)


def _add_decision_requests(specs: RequestSpecs, fixtures: RequestFixtures) -> None:
    chart = fixtures.dispute.chart
    url_arguments = {"chart": chart.pk}

    def decide_dispute() -> dict[str, int]:
        decisions = {fixtures.dispute.pk: "absent"}
        [label] = actions.decide_disputes(actor=fixtures.ada, decisions=decisions, last_note_id=chart.last_note_id)
        url_arguments["decision"] = label.pk
        return url_arguments

    specs.add("amend-decisions api-decisions-detail", url_arguments=decide_dispute)
    specs.post(
        "api-decisions-amend", {"decision": "present", "last_note_id": chart.last_note_id}, url_arguments=decide_dispute
    )
    specs.post("api-decisions-undo", url_arguments=decide_dispute)
    specs.post("undo-decisions", lambda: {"label": url_arguments["decision"]}, url_arguments=decide_dispute)


def _add_model_requests(specs: RequestSpecs, fixtures: RequestFixtures) -> None:
    def model(name: str) -> Callable[[], dict[str, int]]:
        return lambda: {"model": fixtures.url_arguments[name]}

    named = {"phenotype": PHENOTYPE_NAMES[0]}
    bundle = fixtures.directory / "model.bundle"
    specs.add("api-models-list api-comparisons-list api-phrases-list api-rules-list api-rules-detail")
    specs.post("api-models-list api-models-learned second-opinion api-vocabularies-count")
    specs.post("evaluate-model api-models-evaluate")
    specs.post("api-models-evaluate", url_arguments=model("concept_model"), note="of an earlier model")
    specs.post("activate-model api-models-activate", url_arguments=model("sparse_model"))
    specs.post("vet api-models-vet", {"struck": []}, url_arguments=model("sparse_model"))
    specs.post("bundle api-models-bundle", url_arguments=model("concept_model"))
    specs.post("recalibrate api-models-recalibrate", url_arguments=model("shared_model"))
    specs.post("upload-bundle", {"bundle": bundle})
    specs.post("api-models-import", {"file": bundle})
    specs.post("set-threshold", {"figure": "sensitivity", "target": 80})
    specs.post("api-models-threshold", {"figure": "sensitivity", "target": 0.8})
    specs.post("edit-derived-terms")
    specs.post("api-phenotypes-import", {"file": fixtures.directory / "phenotypes.csv"})
    specs.post("api-models-refer", {"labels": [fixtures.url_arguments["label"]]})
    specs.post("api-charts-attributions api-vocabularies-dictionary", named)
    specs.post("api-scores-list try-note", {"text": "Widely metastatic cancer. " * 100}, needs_worker=True)
    specs.post(
        "api-comparisons-list",
        {"phenotypes": PHENOTYPE_NAMES[:1], "models": [{"kind": "logistic"}, {"kind": "naive-bayes"}]},
    )
    specs.post("api-phrases-list", {"name": "More phrases", "models": ["Seeded CNN"]})
    items = fixtures.study.phrase_studies.first().items.values_list("pk", flat=True)
    specs.post("api-phrases-rate", named | {"scores": [{"item": item, "score": 1} for item in items]})
    specs.post("upload-vocabulary api-vocabularies-upload", {"files": fixtures.directory / "vocabulary.csv"})
    specs.post("api-vocabularies-search", {"words": "cancer"})
    specs.post("preset api-rules-preset", {"preset": "opioid-misuse"})
    rule = {"name": "Coded", "conditions": [{"test": "code", "values": ["F1"]}]}
    specs.post("api-rules-list", rule)
    specs.add("api-rules-detail", "put", rule)


def _add_keyword_and_correction_requests(specs: RequestSpecs, fixtures: RequestFixtures) -> None:
    note = fixtures.member.notes.get()
    specs.post("change-keywords", {"add": "metastatic"})
    specs.post("api-keywords-change", {"add": ["metastatic"]})
    specs.post(
        "await-matches await-related api-keywords-matches api-keywords-related", url_arguments=fixtures.add_keywords
    )
    specs.add("api-corrections-list")
    specs.add("api-corrections-effects", data={"model": fixtures.url_arguments["model"]})
    span = {"start": 0, "end": note.text.index(" "), "is_evidence": True}
    specs.post(
        "correct",
        span | {"note": note.pk, "phenotype": fixtures.phenotype.pk},
        url_arguments=lambda: {"chart": note.chart_id},
    )
    specs.post("api-corrections-list", span | {"note_id": note.external_id, "phenotype": PHENOTYPE_NAMES[0]})
    specs.post("undo-correction api-corrections-undo")


def _add_chart_requests(specs: RequestSpecs, fixtures: RequestFixtures) -> None:
    phenotype_id = fixtures.phenotype.pk
    flagged = {"phenotypes": [{"phenotype": PHENOTYPE_NAMES[0]}]}
    specs.add("charts chart search api-cohorts-list api-cohorts-detail api-reviews-list api-reviews-training")
    specs.add("charts chart", data={"phenotype": phenotype_id}, note="ranked")
    specs.add("charts", data={"phenotype": phenotype_id, "page": 10**6}, note="ranked, last page")
    specs.add("chart", data={"phenotype": phenotype_id, "cohort": fixtures.url_arguments["cohort"]}, note="in a cohort")
    lists = "api-charts-list api-predictions-list api-notes-list api-ratings-list"
    specs.add("api-charts-list api-predictions-list api-ratings-list")
    specs.add(lists, data={"chart_id": fixtures.member.external_id}, note="of one chart")
    specs.add("api-predictions-list", data={"phenotype": PHENOTYPE_NAMES[-1], "positive": True}, note="flagged")
    specs.post("find-chart", {"id": "n7"})
    queries = {"a rare word": "cirrhosis", "a word in every note": "patient", "a comparison": "LVEF <= 30"}
    for note, text in queries.items():
        specs.post("search", {"text": text}, note=note, follow=True)
        specs.post("api-search-list", {"search": text}, note=note)
    specs.post("api-search-list", flagged | {"attributes": [{"name": "site", "value": "A"}]}, note="an attribute")
    form = {"match": "all", "phenotypes-0-phenotype": phenotype_id, "phenotypes-0-status": "flagged"}
    form |= {"phenotypes-TOTAL_FORMS": 1, "attributes-TOTAL_FORMS": 0}
    specs.post("preview-cohort", form | {"phenotypes-INITIAL_FORMS": 0, "attributes-INITIAL_FORMS": 0})
    specs.post("api-cohorts-list", {"name": "Another", "criteria": flagged})
    specs.add("api-cohorts-detail", "put", {"name": "Another", "criteria": flagged})
    specs.add("api-cohorts-detail", "delete")
    specs.post("refill-cohort api-cohorts-refill")
    specs.post("export-cohort api-cohorts-export", {"format": "csv"}, streams=True)
    decision = {"decision": "confirm", "last_note_id": fixtures.member.last_note_id}
    specs.post("review", decision, url_arguments=lambda: {"chart": fixtures.member.pk})
    specs.post(
        "api-reviews-list",
        {"chart_id": fixtures.member.external_id, "phenotype": PHENOTYPE_NAMES[0], "decision": "confirm"},
    )
    question = {"actor": fixtures.ada, "chart": fixtures.member, "phenotype": fixtures.phenotype}
    specs.post("api-reviews-undo", url_arguments=lambda: {"review": record_review(decision="confirm", **question).pk})
    specs.post("let-reviews-train", {"allowed": "yes"})
    specs.add("api-reviews-training", "put", {"allowed": True})


def _add_import_requests(specs: RequestSpecs, fixtures: RequestFixtures) -> None:
    specs.add("api-notes-list api-labels-list undo-import")
    specs.post("api-notes-list", {"file": fixtures.notes})
    specs.post("api-labels-list", {"file": fixtures.directory / "labels.csv"})
    specs.post("api-records-list", {"kind": "codes", "file": fixtures.directory / "records.csv"})
    specs.post("upload api-uploads-list", {"content": "notes", "file": fixtures.notes})
    specs.post("api-uploads-preview api-uploads-start api-uploads-discard")
    # A small table, since the commands time every one.
    specs.post("export api-exports-download", url_arguments=lambda: {"table": "codebook"})
    specs.post("api-imports-undo", {"confirmed": True}, is_destructive=True)
    specs.post("erase-patient", {"patient_id": "p7", "confirmed": True}, is_destructive=True)
    specs.post("api-erasures-patient", {"patient_id": "p7"}, is_destructive=True)
    specs.post("erase-study api-erasures-study", {"name": fixtures.study.name}, is_destructive=True)
