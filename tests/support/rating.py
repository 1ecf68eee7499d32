"""Opens rounds, and submits ratings and decisions, in process."""

from annotations.adjudication.actions import claim_disputes, decide_disputes
from annotations.labels.queries import get_open_disputes, get_settled_labels
from annotations.rating import claims, queries
from annotations.rating.actions import submit_worksheet
from annotations.rating.serializers import SheetSerializer
from annotations.rounds import actions


def open_round(operator, *raters, **options):
    return actions.create_round(actor=operator, name="Round", raters=[rater.user for rater in raters], **options)


def build_sheet(actor, worksheet, answers=None, evidence=(), **fields):
    """Return a validated submission. Phenotypes that `answers` omits get their scale's default answer."""
    worksheet.refresh_from_db()
    answer_rows = [
        {
            "definition": phenotype.current_definition.pk,
            "answer": (answers or {}).get(phenotype.name, phenotype.current_definition.scale.default_answer),
            "evidence": evidence,
        }
        for phenotype in queries.list_asked_phenotypes(actor, worksheet)
    ]
    data = {"revision": worksheet.revision, "last_note_id": worksheet.item.chart.last_note_id, "answers": answer_rows}
    sheet = SheetSerializer(data=data | fields)
    sheet.is_valid(raise_exception=True)
    return sheet.validated_data


def submit_answers(actor, worksheet, answers=None, **fields):
    return submit_worksheet(
        actor=actor, worksheet_id=worksheet.pk, sheet=build_sheet(actor, worksheet, answers, **fields)
    )


def rate_next_chart(actor, answers=None, **fields):
    return submit_answers(actor, claims.claim_next_worksheet(actor=actor), answers, **fields)


def rate_all_charts(actor, answer=lambda chart_id: None):
    chart_ids = []
    while worksheet := claims.claim_next_worksheet(actor=actor):
        chart_ids.append(worksheet.item.chart.external_id)
        submit_answers(actor, worksheet, answer(chart_ids[-1]))
    return chart_ids


def decide_next_dispute(senior, decision, reason=""):
    disputes = claim_disputes(actor=senior)
    dispute_ids = [dispute.pk for dispute in disputes]
    decide_disputes(
        actor=senior,
        decisions=dict.fromkeys(dispute_ids, decision),
        reasons=dict.fromkeys(dispute_ids, reason),
        last_note_id=disputes[0].chart.last_note_id,
    )


def list_labels(actor):
    return sorted(get_settled_labels(actor.study).values_list("phenotype__name", "positive", "source"))


def list_disputes(actor):
    return sorted(get_open_disputes(actor.study).values_list("phenotype__name", "cause"))
