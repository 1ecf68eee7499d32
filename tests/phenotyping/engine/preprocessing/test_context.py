"""The scopes of the ConText modifiers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phenotyping.engine.preprocessing.context.detector import ContextDetector
from phenotyping.engine.preprocessing.context.modifiers import Modifier
from phenotyping.engine.preprocessing.tokenized_text import TokenizedText
from phenotyping.engine.preprocessing.tokenizer import tokenize
from tests.support.concepts import build_extractor

FINDINGS = "fever cough rash gout asthma tobacco alcohol smoked fiebre tos asma".split()
FRAGMENTS = [
    *("no ", "not seen", "none", "is ", "negative", "mother ", "family history", "history of ", "fever ", "sin "),
    *(", ", ":", ". ", "\n", "\n- ", "(", ")", " and ", "é"),
    *("\n\n", "   ", "\t", "<br>", "[ ] ", "[x] ", "(-)", "Yes", "No", "?", "if ", "quit 2010", "FH:", "Plan", " or"),
]
NOTES = st.lists(st.sampled_from(FRAGMENTS), max_size=8).map("".join)


@pytest.fixture(scope="module")
def extractor():
    return build_extractor(**{finding: finding for finding in FINDINGS}, migraine="migraine without aura")


def find_modified_concepts(extractor, text, modifier):
    return " ".join(mention.concept_id for mention in extractor.extract_mentions(text) if getattr(mention, modifier))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Denies any fever, cough or rash. Has gout.", "fever cough rash"),
        ("No fever but a cough", "fever"),
        ("No fever, and she has a cough", "fever"),
        ("She doesn't have a fever or a cough", "fever cough"),
        ("Has gout, fever was ruled out", "fever"),
        ("Fever, cough and rash were not seen", "fever cough rash"),
        ("Asthma cannot be ruled out", ""),
        ("No change in her asthma", ""),
        ("Cough negative for fever", "fever"),
        ("Gout (no fever) and asthma", "fever"),
        ("Fever-free with a cough", "fever"),
        ("Tobacco: none Alcohol: daily", "tobacco"),
        ("Tobacco: never smoked", "tobacco smoked"),
        ("He never smoked", "smoked"),
        ("Fever? No. Cough? Yes.", "fever"),
        ("Asthma: no fever", "fever"),
        ("No fever\nCough for a week", "fever"),
        ("No fever or\ncough", "fever cough"),
        ("- no fever\n- cough", "fever"),
        ("Denies:\n- fever\n- cough\n\nGout", "fever cough"),
        ("No C. difficile or fever over 38.5 or rash", "fever rash"),
        ("Migraine without aura and asthma", ""),
        ("Sin fiebre ni tos, pero con asma", "fiebre tos"),
        ("No se descarta asma", ""),
        ("No known drug allergies, asthma and gout", ""),
        ("With no relevant history, asthma", ""),
        ("Chegou com asma no inverno e tos, sem fiebre na admissão", "fiebre"),
        ("Pas de fever, mais une cough", "fever"),
        ("Keine fever, aber cough. Gout nicht nachweisbar.", "fever gout"),
        ("The stay was not complicated by fever, cough or rash", "fever cough rash"),
        ("Has not ever had a dry nocturnal cough", "cough"),
        ("Does not consume any drugs, tobacco or alcohol", "tobacco alcohol"),
        ("Denies alcohol, smokes tobacco", "alcohol"),
        ("No tobacco and drinks alcohol daily", "tobacco"),
        ("Never smokes, drinks or uses tobacco", "tobacco"),
    ],
)
def test_negation_scope_covers_exactly_the_denied_findings(extractor, text, expected):
    assert find_modified_concepts(extractor, text, "negated") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Her mother had gout and asthma. She has a cough.", "gout asthma"),
        ("Gout in his father", "gout"),
        ("Her daughter reports a fever", ""),
        ("Lives with his son and uses tobacco", ""),
        ("Family History:\nGout\nMOTHER: asthma\nSocial history: tobacco", "gout asthma"),
        ("FAMILY HISTORY\n\nGout. Asthma.\n\nFever today", "gout asthma"),
        ("FAMILY HISTORY: Gout. Asthma.,COURSE IN WARD: Fever", "gout asthma"),
        ("Family history:\n\nSocial history:\nTobacco", ""),
        ("Madre con asma. Tiene tos.", "asma"),
        ("Los síntomas del paciente son fiebre y tos", ""),
        ("Asthma in the patient's mother", "asthma"),
        ("Her familial medical history includes gout", "gout"),
        ("Lives with his 9-year-old son, has gout", ""),
    ],
)
def test_family_scope_covers_exactly_the_findings_of_relatives(extractor, text, expected):
    assert find_modified_concepts(extractor, text, "family") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Man with a history of gout and asthma who presents with fever", "gout asthma"),
        ("A three-day history of cough", ""),
        ("History of present illness: fever", ""),
        ("PMH:\n1. Gout\n2. Asthma\nExam: rash", "gout asthma"),
        ("Asthma as a child", "asthma"),
        ("Antecedentes de asma, acude por tos", "asma"),
    ],
)
def test_history_scope_covers_exactly_the_past_findings(extractor, text, expected):
    assert find_modified_concepts(extractor, text, "history") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("No fever<br>cough for a week", "fever"),
        ("No fever or<BR/>cough", "fever"),
        ("<li>no fever</li><li>cough</li>", "fever"),
        ("No fever~Cough persists", "fever"),
        (r"No fever\.br\cough", "fever"),
        ("No fever ~3 days or cough", "fever cough"),
        ("No fever\r\nCough", "fever"),
        ("no fever\ncough\nrash", "fever"),
        ("On direct questioning she denies any\nfever or cough.", "fever cough"),
        ("THE PATIENT SLEPT WELL AND REPORTS NO NEW\nFEVER OR COUGH.", "fever cough"),
        ("There were no signs of\n\nfever or rash.", "fever rash"),
        ("No fever\n\nCough", "fever"),
        ("No Known Allergies    Ongoing Problems    Gout    Asthma", ""),
        ("NO KNOWN ALLERGIES   GOUT   ASTHMA", ""),
        ("No fever  Cough for a week", "fever"),
        ("She had no fever, cough, or   rash at home.", "fever cough rash"),
        ("• no fever • cough", "fever"),
        ("No fever PMH: gout", "fever"),
        ("Denies:   Gout   Asthma", "gout asthma"),
        ("Lungs: Denies: fever, cough. Reports: rash", "fever cough"),
        ("Denies the following:\n- fever\n- cough\nGout", "fever cough"),
        ("Denies the following: fever, cough", "fever cough"),
        ("Pertinent negatives:\nFever\nCough\n\nGout", "fever cough"),
    ],
)
def test_negation_follows_logical_lines_and_cells(extractor, text, expected):
    assert find_modified_concepts(extractor, text, "negated") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Gout: no\nAsthma: yes", "gout"),
        ("Gout: no\nasthma for years", "gout"),
        ("Gout: N  Asthma: Y", "gout"),
        ("Gout: N/A", ""),
        ("Gout - no; Asthma - yes", "gout"),
        ("Gout ........ No\nAsthma ...... Yes", "gout"),
        ("Gout       No\nAsthma     Yes", "gout"),
        ("Gout  No\nAsthma  Yes", "gout"),
        ("Gout\tno\tAsthma\tyes", "gout"),
        ("| Gout | No |\n| Asthma | Yes |", "gout"),
        ("<tr><td>Gout</td><td>No</td></tr><tr><td>Asthma</td><td>Yes</td></tr>", "gout"),
        ("No     Gout\nYes    Asthma", "gout"),
        ("Ever had gout?\n\nNo\n\nEver had asthma?\n\nYes", "gout"),
        ("Gout\nNo\nAsthma\nYes", "gout"),
        ("Has gout.\nNo", ""),
        ("Gout no\nasthma yes\nrash no", "gout rash"),
        ("Gout,No\nAsthma,Yes", "gout"),
        ("Gout has no\nClear cause", ""),
        ("Gout (no), asthma (yes)", "gout"),
        ("Gout: no asthma: yes", "gout"),
        ("Q: Any gout?\nA: No\nQ: Any asthma?\nA: Yes", "gout"),
        ("**Gout:** No\n**Asthma:** Yes", "gout"),
        ("<b>Gout:</b> No<br><b>Asthma:</b> Yes", "gout"),
        ("[N] Gout [Y] Asthma", "gout"),
        ("○ Gout ● Asthma", "gout"),
        ("○ Gout\n○ Asthma", ""),
        ("Tobacco:\nNone\nAlcohol:\nDaily", "tobacco"),
        ("Tobacco status: Never Smoker", "tobacco"),
        ("Never smoker, gout, asthma", ""),
        ("Gout:\N{NO-BREAK SPACE}No", "gout"),
        ("Asma: no\nTos: sí", "asma"),
        ("[ ] Gout\n[x] Asthma\n- [ ] Rash", "gout rash"),
        ("☒ Gout ☐ Asthma ☑ Rash", "asthma"),
        ("Gout [ ]  Asthma [X]", "gout"),
        ("( ) Gout (X) Asthma", "gout"),
        ("[X] No fever [ ] Gout", "fever gout"),
        ("A scan ( ) showed gout", ""),
        ("Gout: ☐ Yes ☒ No Asthma: ☒ Yes ☐ No", "gout"),
        ("Gout: No [ ] Yes [X]\nAsthma: No [X] Yes [ ]", "asthma"),
        ("Gout: [ ] Yes [ ] No", "gout"),
        ("[X] Yes [ ] No  Gout\n[ ] Yes [X] No  Asthma", "asthma"),
        ("Any gout?\n[ ] Yes [X] No\nAny asthma?\n[X] Yes [ ] No", "gout"),
        ("Tobacco: [ ] Daily [X] Never\nAlcohol: [X] Daily [ ] Never", "tobacco"),
        ("          Yes   No\nGout            X\nAsthma    X", "gout"),
        ("Item | Yes | No\n--|--|--\nGout | | x\nAsthma | x |", "gout"),
        ("No  Yes\nGout [ ] [X]\nAsthma [X] [ ]", "asthma"),
        ("(-) fever, (+) cough, rash", "fever"),
        ("Fever (-), cough (+)", "fever"),
        ("Fever (-) cough (+)", "fever"),
        ("HIV (-) man with gout", ""),
        ("ROS: +fever, -cough", "cough"),
        ("Plan: -treat gout", ""),
    ],
)
def test_a_negative_answer_or_an_unticked_box_negates_its_finding(extractor, text, expected):
    assert find_modified_concepts(extractor, text, "negated") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("PMH: migraine without nausea, gout, asthma", ""),
        ("PMH: gout without fever or cough", "fever cough"),
        ("Anemia without complications, gout", ""),
        ("Comfortable without fever, cough, rash", "fever cough rash"),
        ("HIV negative gout patient", ""),
        ("Fever-negative gout", "fever"),
        ("Gout cannot be completely ruled out", ""),
        ("No substantial change in the rash", ""),
        ("No fever, 2 days of cough", "fever"),
    ],
)
def test_a_negation_that_qualifies_one_finding_does_not_spread(extractor, text, expected):
    assert find_modified_concepts(extractor, text, "negated") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("FH: noncontributory\nGout, stable", ""),
        ("FH: asthma\nGout, stable", "asthma"),
        ("FH: noncontributory, gout since May", ""),
        ("FAMILY HISTORY\nAsthma\nWARD PROGRESS\nThe gout has settled.", "asthma"),
        ("FH: asthma\n  gout\nRash", "asthma gout"),
        ("Family history:\nUnknown.\nGout", ""),
        ("Family history: negative. Gout is stable.", ""),
        ("Family history: asthma. Current issues: gout.", "asthma"),
        ("Has rash FH: asthma A/P: gout", "asthma"),
        ("Family History\nAsthma\nCourse in Ward\nThe gout settled.", "asthma"),
        ("Family History   Problem   Relation   Asthma   Gout   Physical Exam   Rash", "asthma gout"),
        ("Family history:\n\nAsthma.\n\nGout.\n\nPlan:\n\nTreat the rash.", "asthma gout"),
        ("## Family history\nAsthma\n## Next steps\nGout", "asthma"),
        ("FAMILY HISTORY:\nGOUT: yes\nTobacco: daily", "gout"),
        ("Asthma     Mother\nGout       Self", "asthma"),
        ("Familienanamnese: Asthma\nGout", "asthma"),
        ("Her son manages the pills for her gout", ""),
    ],
)
def test_a_family_section_ends_where_its_layout_does(extractor, text, expected):
    assert find_modified_concepts(extractor, text, "family") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Has gout. Return if fever or cough develops.", "fever cough"),
        ("If fever occurs, we will treat the gout", "fever"),
        ("Call us if her asthma worsens", ""),
        ("Risks include, but are not limited to, fever, rash and cough.", "fever rash cough"),
        ("Call your doctor if you have:\n- fever\n- rash\nGout is stable", "fever rash"),
        ("Return precautions: fever, rash\nGout is stable", "fever rash"),
        ("Gout prophylaxis, asthma", "gout"),
        ("At risk for fever due to gout", "fever"),
        ("Tiene asma. Volver si presenta fiebre o tos.", "fiebre tos"),
        ("Le patient a une gout et revient en cas de fever", "fever"),
        ("Wiedervorstellung bei Fever oder Cough", "fever cough"),
        ("Paciente com asma, retornar se houver tos", "tos"),
    ],
)
def test_hypothetical_scope_covers_exactly_the_findings_that_may_occur(extractor, text, expected):
    assert find_modified_concepts(extractor, text, "hypothetical") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Cough, r/o asthma", "asthma"),
        ("Possible gout with fever", "gout"),
        ("Asthma cannot be excluded", "asthma"),
        ("Fever, gout vs. asthma", "gout asthma"),
        ("Fever ?gout", "gout"),
        ("Fever? Gout.", ""),
        ("Fever, likely due to gout", ""),
        ("Treat as soon as possible for gout", ""),
        ("Gout was ruled out", ""),
        ("DDx: gout, asthma\nFever persists", "gout asthma"),
        ("Tos con sospecha de asma", "asma"),
        ("Une cough avec suspicion d'asthma", "asthma"),
        ("Cough, V.a. Asthma", "asthma"),
        ("Tos com suspeita de asma", "asma"),
    ],
)
def test_uncertain_scope_covers_exactly_the_unconfirmed_findings(extractor, text, expected):
    assert find_modified_concepts(extractor, text, "uncertain") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Former tobacco user, gout", "tobacco"),
        ("Former smoker, gout", ""),
        ("Quit alcohol, has gout", "alcohol"),
        ("Has gout, smoked a pack a day for years but quit in 2009", "smoked"),
        ("Has gout. She smoked heavily. She quit 3 years ago.", "smoked"),
        ("Gout, tobacco (quit 1998)", "tobacco"),
        ("Tobacco: former\nAlcohol: daily", "tobacco"),
        ("Smoked until 2004", "smoked"),
        ("Advised to quit tobacco", ""),
        ("Has not quit tobacco", ""),
        ("History of gout", ""),
        ("Asthma in remission", "asthma"),
        ("Fever in the past 3 days", ""),
        ("Paciente con tos, dejó el alcohol", "alcohol"),
        ("Une gout et un alcohol sevré", "gout alcohol"),
        ("Früher Alcohol, jetzt Gout", "alcohol"),
        ("Paciente com tos, asma na infância", "asma"),
        ("Tobacco use, which she quit in 2001", "tobacco"),
        ("Alcohol abuse, but reportedly quit 4 years ago", "alcohol"),
        ("Heavy alcohol use until about 2003", "alcohol"),
        ("Alcohol abuse in past, has gout", "alcohol"),
        ("Fever in past 2 days", ""),
    ],
)
def test_past_scope_covers_exactly_the_findings_that_have_ended(extractor, text, expected):
    assert find_modified_concepts(extractor, text, "past") == expected


@pytest.mark.parametrize(
    ("text", "modifier", "trigger"),
    [
        ("No rash. 😀 Denies fever or gout", Modifier.NEGATED, "Denies"),
        ("[ ] gout", Modifier.NEGATED, "[ ]"),
        ("gout: [ ] Yes [X] No", Modifier.NEGATED, "[X] No"),
        ("Family History:\ngout", Modifier.FAMILY, "Family History:"),
        ("Return if gout recurs", Modifier.HYPOTHETICAL, "if"),
        ("r/o gout", Modifier.UNCERTAIN, "r/o"),
    ],
)
def test_a_reason_names_the_modifier_and_its_trigger(text, modifier, trigger):
    start = text.index("gout")
    reason = ContextDetector(TokenizedText([text])).explain_span(start, start + len("gout"))
    assert (reason.modifier, text[reason.trigger_start : reason.trigger_end]) == (modifier, trigger)


def test_a_term_matches_across_a_double_spaced_wrap(extractor):
    text = "For many years she has suffered from migraine\n\nwithout aura."
    assert [mention.concept_id for mention in extractor.extract_mentions(text)] == ["migraine"]


def test_a_word_that_contains_its_negation_negates_only_itself():
    flags = ContextDetector(TokenizedText(["Elderly nonsmoker with gout"])).get_token_flags(Modifier.NEGATED)
    assert flags.tolist() == [0, Modifier.NEGATED, 0, 0]


def test_an_affirmed_span_has_no_reason():
    assert ContextDetector(TokenizedText(["gout, no fever"])).explain_span(0, 4) is None


def test_arbitrary_spans_are_classified_without_a_vocabulary():
    text = "😀 no zzz. Father: yyy"
    tokens = tokenize(text)
    detector = ContextDetector(TokenizedText([text]))
    flags = dict(zip(tokens.surface_forms, detector.classify_spans(tokens.starts, tokens.ends), strict=True))
    assert (flags["😀"], flags["zzz"], flags["yyy"]) == (0, Modifier.NEGATED, Modifier.FAMILY)


@pytest.mark.slow
@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(NOTES, min_size=1, max_size=6))
def test_scopes_do_not_depend_on_the_other_notes_of_a_batch(notes):
    batch_detector = ContextDetector(TokenizedText(notes))
    note_detectors = [ContextDetector(TokenizedText([note])) for note in notes]
    expected = np.concatenate([detector.get_token_flags() for detector in note_detectors])
    assert np.array_equal(batch_detector.get_token_flags(), expected)
