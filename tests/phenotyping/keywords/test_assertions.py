"""Which keyword mentions count as affirmed."""

from phenotyping.keywords.mentions import find_term_mentions


def test_hypothetical_and_uncertain_mentions_are_not_affirmed_but_past_ones_are():
    texts = ["Return if gout recurs", "Possible gout", "[ ] Gout", "Gout in the past"]
    mentions = [mention for [mention] in find_term_mentions(texts, ["gout"])]
    assert [mention.exclusion_reason for mention in mentions] == ["Hypothetical", "Uncertain", "Negated", ""]
    assert [mention.is_affirmed for mention in mentions] == [False, False, False, True]
