"""A round that simulated users have partly completed, so that the demo's rater and senior have work to do."""

from random import Random

from django.db import transaction

from annotations.adjudication.actions import claim_disputes, decide_disputes
from annotations.phenotypes.models import Phenotype
from annotations.rating.actions import submit_worksheet
from annotations.rating.claims import claim_next_worksheet
from annotations.rating.queries import list_asked_phenotypes
from annotations.rounds.actions import create_round
from annotations.rounds.models import Worksheet
from annotations.rounds.queries import get_users_with_role
from chartreview.studies.access import Actor, get_member_actor
from chartreview.studies.actions import add_member
from chartreview.studies.models import Channel, Role
from phenotyping.demo.synthetic.summaries import DischargeSummary

ROUND_SIZE = 200
CHARTS_PER_RATER = 66
ADJUDICATED_CHART_COUNT = 18
RATER_USERNAMES = ("simulated-rater-1", "simulated-rater-2", "simulated-rater-3")
MAX_EVIDENCE_SPANS = 2

# The probability that a simulated rater answers "present"
TRUE_POSITIVE_RATE = 0.96
FALSE_POSITIVE_RATE = 0.003
BORDERLINE_PRESENT_RATE = 0.5  # Among the answers that are not "unsure"
BORDERLINE_UNSURE_RATE = 0.25


@transaction.atomic
def simulate_round(operator: Actor, summaries: list[DischargeSummary]) -> None:
    rng = Random(0)
    summary_by_id = {summary.note_id: summary for summary in summaries}
    simulated_raters = [_create_member(operator, username, Role.RATER) for username in RATER_USERNAMES]
    all_raters = list(get_users_with_role(operator.study, Role.RATER))
    create_round(actor=operator, name="Round 1", raters=all_raters, size=ROUND_SIZE)
    for _ in range(CHARTS_PER_RATER):
        for rater in rng.sample(simulated_raters, len(simulated_raters)):
            if worksheet := claim_next_worksheet(actor=rater):
                _rate_chart(rater, worksheet, summary_by_id[worksheet.item.chart.external_id], rng)

    senior = _create_member(operator, "simulated-senior", Role.SENIOR)
    for _ in range(ADJUDICATED_CHART_COUNT):
        if disputes := claim_disputes(actor=senior):
            chart = disputes[0].chart
            present_conditions = summary_by_id[chart.external_id].evidence.keys()
            decisions = {
                dispute.pk: "present" if dispute.phenotype.name in present_conditions else "absent"
                for dispute in disputes
            }
            decide_disputes(actor=senior, decisions=decisions, last_note_id=chart.last_note_id)


def _create_member(operator: Actor, username: str, role: Role) -> Actor:
    member = add_member(actor=operator, username=username, roles=[role])
    return get_member_actor(member.user, operator.study.pk, Channel.COMMAND)


def _rate_chart(rater: Actor, worksheet: Worksheet, summary: DischargeSummary, rng: Random) -> None:
    note_id = worksheet.item.chart.last_note_id
    answers = []
    for phenotype in list_asked_phenotypes(rater, worksheet):
        answer = _draw_answer(phenotype, summary, rng)
        spans = () if answer == "absent" else summary.evidence.get(phenotype.name, ())
        evidence = [[note_id, start, end] for start, end in spans[:MAX_EVIDENCE_SPANS]]
        answers.append({"definition": phenotype.current_definition.pk, "answer": answer, "evidence": evidence})
    is_unsure = any(entry["answer"] == "unsure" for entry in answers)
    sheet = {
        "revision": worksheet.revision,
        "editor": "",
        "sequence": 0,
        "last_note_id": note_id,
        "answers": answers,
        "comment": "Simulated comment: the mention is borderline for the definition." if is_unsure else "",
        "seconds": rng.lognormvariate(5.2, 0.4),  # A median of three minutes
        "unusable": False,
    }
    submit_worksheet(actor=rater, worksheet_id=worksheet.pk, sheet=sheet)


def _draw_answer(phenotype: Phenotype, summary: DischargeSummary, rng: Random) -> str:
    present_rate = TRUE_POSITIVE_RATE if phenotype.name in summary.evidence else FALSE_POSITIVE_RATE
    if phenotype.name in summary.borderline_conditions:
        if rng.random() < BORDERLINE_UNSURE_RATE:
            return "unsure"
        present_rate = BORDERLINE_PRESENT_RATE
    return "present" if rng.random() < present_rate else "absent"
