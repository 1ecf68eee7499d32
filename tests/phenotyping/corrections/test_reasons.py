"""The reasons that the chart page gives for mentions that are not counted."""

import pytest

from chartreview.notes.models import Chart
from phenotyping.corrections.reasons import describe_uncounted_spans
from tests.support.files import build_csv
from tests.support.studies import import_notes_csv, train_models


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("🙂 Denies gout", "Not counted: negated by “Denies”"),
        ("Family history:\ngout", "Not counted: about a relative, because of “Family history”"),
        ("Return in case\nof gout", "Not counted: hypothetical, because of “in case of”"),
        ("r/o gout", "Not counted: uncertain, because of “r/o”"),
        ("Remote gout", "Not counted: in the past, because of “Remote”"),
        ("Has gout", None),
    ],
)
def test_a_reason_quotes_the_trigger_in_its_own_note(text, expected):
    span = (7, text.index("gout"), len(text))
    assert describe_uncounted_spans([(3, 3, 7), span], {3: "No rash", 7: text}).get(span) == expected


@pytest.mark.slow
def test_the_chart_page_gives_the_reason_in_the_panel_and_on_the_mark(labelled_operator, page_client):
    import_notes_csv(labelled_operator, build_csv(["note_id", "text"], ["x", "Seen today. Denies vodka."]))
    train_models(labelled_operator, "cnn", "words")
    response = page_client.get_page("chart", Chart.objects.get(external_id="x").pk)
    titles = [mark.title for mark in response.context["marks"] if "uncounted" in mark.style]
    assert titles == ["Alcohol. Not counted: negated by “Denies”"]
    assert '<small class="reason">Not counted: negated by “Denies”</small>' in response.text
