"""Search in scripts without spaces and with combining marks."""

import random
import unicodedata
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection, transaction

from chartreview.notes.models import Note
from chartreview.notes.search.backends.registry import get_search_backend
from chartreview.notes.search.hits import find_hit_spans
from chartreview.notes.search.parser import MAX_PHRASE_TOKENS, parse_query
from chartreview.notes.search.queries import get_unindexed_notes
from chartreview.notes.signals import notes_removing
from tests.chartreview.notes.search.helpers import import_texts, search_patient_ids
from tests.support import studies

# A query, a note, and the characters that are marked in it.
MATCHES = [
    ("糖尿病", "患者有2型糖尿病史。", "糖尿病"),
    ("癌", "🙂疑似肺癌", "癌"),
    ("2型糖尿病", "诊断：２ 型糖尿病", "２ 型糖尿病"),
    ("ct", "胸部CT検査", "CT"),
    ("cirrho*", "肝cirrhosis疑い", "cirrhosis"),
    ("高血*", "高血圧", "高血"),
    ('"血糖 尿蛋白"', "查血糖、尿蛋白", "血糖、尿蛋白"),
    ("เบาหวาน", "ผู้ป่วยเป็นโรคเบาหวานมานาน", "เบาหวาน"),
    ("น้ำ", "ดื่มน้ำมาก", "น้ำ"),
    ("ទឹកនោមផ្អែម", "ជំងឺ\u200bទឹក\u200bនោម\u200bផ្អែម", "ទឹក\u200bនោម\u200bផ្អែម"),
    ("がん", "胃か\u3099んの疑い", "か\u3099ん"),
    ("ガーゼ", "滅菌ｶﾞｰｾﾞ交換", "ｶﾞｰｾﾞ"),
    ("당뇨병", unicodedata.normalize("NFD", "제2형 당뇨병은"), unicodedata.normalize("NFD", "당뇨병")),
    ("दिल", "दाल और दिल का दौरा", "दिल"),
    ("cafe", "Le CAFÉ noir", "CAFÉ"),
    ("διαβητης", "Σακχαρώδης διαβήτης", "διαβήτης"),
    ("отек", "Отё\u0301к ног", "Отё\u0301к"),
    ("سكري", "داء سُكَّرِيّ مزمن", "سُكَّرِيّ"),
    ("סוכרת", "יש סוּכֶּרֶת", "סוּכֶּרֶת"),
    ("خواهم", "می\u200cخواهم", "خواهم"),
    ("hypertension", "hyper\xadtension™", "hyper\xadtension"),
]
MISMATCHES = [
    ("がん", "かんじゃ"),
    ("かん", "胃がん"),
    ("かん", "胃か\u3099ん"),
    ("दिल", "दाल"),
    ("दिल", "दिल्ली"),
    ("ไข", "มีไข้"),
    ("ขาว", "กินข้าว"),
    ("糖尿", "查血糖、尿蛋白"),
    ("мои", "мой"),
    ("ct", "胸部PECT検査"),
]


@pytest.mark.parametrize(("query", "text", "expected"), MATCHES)
def test_a_hit_is_marked_on_the_matching_characters(query, text, expected):
    assert [text[start:end] for start, end in find_hit_spans(parse_query(query), text)] == [expected]


@pytest.mark.parametrize("indexed", [True, False])
def test_a_word_is_found_in_each_script_and_a_different_word_is_not(operator, indexed):
    matches = [(query, text) for query, text, _ in MATCHES]
    cases = {f"p{index}": case for index, case in enumerate(matches + MISMATCHES)}
    import_texts(operator, [(patient_id, text) for patient_id, (_, text) in cases.items()], index=indexed)
    for patient_id, (query, text) in cases.items():
        is_found = patient_id in search_patient_ids(operator, query)
        assert is_found == ((query, text) in matches), (query, text)


def test_the_longest_phrase_is_found_at_every_offset_of_a_long_repetitive_note(operator):
    phrase = "".join(chr(0x5000 + index) for index in range(MAX_PHRASE_TOKENS))
    texts = [(f"p{offset}", "的" * offset + phrase + "的" * 300) for offset in range(180, 260)]
    import_texts(operator, texts)
    assert search_patient_ids(operator, phrase) == {patient_id for patient_id, _ in texts}


def test_an_erased_note_without_spaces_leaves_the_index(operator):
    import_texts(operator, [("a", "山田さん、糖尿病")])
    with transaction.atomic():
        notes_removing.send(Note, actor=operator, notes=Note.objects.all())
    [term] = parse_query("山田").terms
    assert get_search_backend().find_chart_ids(term) == []


def test_an_upgrade_rebuilds_the_index_and_searches_are_complete_during_the_rebuild(operator, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("chartreview.notes.search.tokens.UNSPACED_TOKEN", SimpleNamespace(search=lambda _: None))
        import_texts(operator, [("a", "糖尿病"), ("b", "2型糖尿病の患者")])
    assert search_patient_ids(operator, "糖尿病") == set()

    migration = import_module("chartreview.notes.search.migrations.0002_rebuild_index")
    migration.rebuild_index(apps, connection.schema_editor())
    assert operator.study.jobs.filter(kind="index", state="queued").count() == 1
    assert search_patient_ids(operator, "糖尿病") == {"a", "b"}
    studies.run_queued_jobs(operator)
    assert not get_unindexed_notes(operator.study).exists()
    assert search_patient_ids(operator, "糖尿病") == {"a", "b"}


# The reference matcher works on lists of units, and shares no code or Unicode table with the product.
# The strings of one tuple are spellings of the same unit.
UNSPACED_UNITS = [
    ("糖",),
    ("尿",),
    ("が", "か\u3099"),
    ("か",),
    ("ガ", "ｶﾞ"),
    ("カ", "ｶ"),
    ("ข",),
    ("ข้",),
    ("า",),
    ("당", "당"),
    ("다",),
]
SPACED_UNITS = [
    ("cafe", "CAFÉ", "cafe\u0301"),
    ("ct", "ＣＴ"),
    ("2", "２"),
    ("दिल",),
    ("दाल",),
    ("мой", "МОИ\u0306"),
    ("мои",),
]
SEPARATORS = [" ", "、", "\n", "。 ", "🙂", "/"]


def generate_phrase(rng, length, separators):
    """Return a text, and for each of its units (unit, whether a separator divides two unspaced units, start, end)."""
    text = ""
    units = []
    previous = None
    for unit in rng.choices(UNSPACED_UNITS + SPACED_UNITS, k=length):
        needs_separator = previous in SPACED_UNITS and unit in SPACED_UNITS
        separator = rng.choice(separators) if previous and (needs_separator or rng.random() < 0.3) else ""
        spelling = rng.choice(unit)
        text += separator + spelling
        has_gap = bool(separator) and previous in UNSPACED_UNITS and unit in UNSPACED_UNITS
        units.append((unit, has_gap, len(text) - len(spelling), len(text)))
        previous = unit
    return text, units


def find_reference_spans(query_units, note_units):
    matches = []
    index = 0
    while index + len(query_units) <= len(note_units):
        window = note_units[index : index + len(query_units)]
        same_units = [unit for unit, *_ in window] == [unit for unit, *_ in query_units]
        same_gaps = [gap for _, gap, *_ in window[1:]] == [gap for _, gap, *_ in query_units[1:]]
        if same_units and same_gaps:
            matches.append((window[0][2], window[-1][3]))
        index += len(window) if same_units and same_gaps else 1
    return matches


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_charts_and_hits_equal_those_of_a_reference_matcher(operator, seed):
    rng = random.Random(seed)
    notes = {f"p{index}": generate_phrase(rng, rng.randint(1, 80), SEPARATORS) for index in range(80)}
    texts = [(patient_id, text) for patient_id, (text, _) in notes.items()]
    import_texts(operator, texts[:60])
    import_texts(operator, texts[60:], index=False, first_number=60)
    match_count = 0
    for _ in range(80):
        phrase, query_units = generate_phrase(rng, rng.randint(1, 3), [" ", "、"])
        expected = {patient_id: find_reference_spans(query_units, units) for patient_id, (_, units) in notes.items()}
        expected_ids = {patient_id for patient_id, spans in expected.items() if spans}
        query = parse_query(f'"{phrase}"')
        assert {patient_id: find_hit_spans(query, text) for patient_id, text in texts} == expected, phrase
        assert search_patient_ids(operator, f'"{phrase}"') == expected_ids, phrase
        match_count += any(expected.values())
    assert 40 < match_count < 80
