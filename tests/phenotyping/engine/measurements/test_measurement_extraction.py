"""What counts as a measurement, and its name, value, unit and offsets."""

import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phenotyping.engine.api import extract_measurements

FRAGMENTS = [
    *"EF BMI Na K BP goal from to and of was normal stage III two twenty ferritin 体重 é 😀 mg/dL % kg x ago".split(),
    *"0 1 12 120 4.2 1,250 3/4 ½ 2019 ٣ ²".split(),
    *"-/<>=≤.,:;()[]|#'\"\n\t\0",
    *[" "] * 15,
]


def list_values(text):
    return [(item.quantity or item.name, item.value, item.unit) for item in extract_measurements(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The ejection fraction was estimated at 23 percent.", [("LVEF", 23, "%")]),
        ("EF by echo in 2019 was 25%", [("LVEF", 25, "%")]),
        ("EF 3 months ago was 30%", [("LVEF", 30, "%")]),
        ("ejection\nfraction of\n25%", [("LVEF", 25, "%")]),
        ("LVEF (%): 25", [("LVEF", 25, "%")]),
        ("body mass index (BMI) of 31.5 kg/m2", [("BMI", 31.5, "kg/m²")]),
        ("Temp. 101.2 F", [("temperature", 101.2, "°F")]),
        ("HR95 RR12", [("heart rate", 95, ""), ("respiratory rate", 12, "")]),
        ("white count 6.5 x 10^9/L", [("WBC", 6.5, "10^9/L")]),
        ("ferritin level peaked at 900 ng/ml", [("ferritin", 900, "ng/mL")]),
        ("T-score -2.7", [("T-score", -2.7, "")]),
        ("a 3 x 4.5 cm mass", [("mass", 4.5, "cm")]),
        ("height 5'9\"", [("height", 69, "inches")]),
        ("NYHA class III", [("NYHA class", 3, "")]),
        ("A 72-year-old with 40 pack-years", [("age", 72, "years old"), ("pack-years", 40, "pack-years")]),
        ("pain 7/10", [("pain", 7, "")]),
        ("A1c is above goal at 9.1", [("HbA1c", 9.1, "")]),
        ("Fracción de eyección del 25 %", [("LVEF", 25, "%")]),
        ("Die Ejektionsfraktion beträgt 25%", [("LVEF", 25, "%")]),
        ("体重80kg", [("体重", 80, "kg")]),
    ],
)
def test_a_value_has_its_name_and_unit(text, expected):
    assert list_values(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("creatinina 1,8 mg/dl", 1.8),
        ("platelets 162,000", 162_000),
        ("plaquettes 162 000", 162_000),
        ("leucocitos 11.940/mm3", 11_940),
        ("ferritin 1,250.5", 1250.5),
        ("ferritina 1.250,5", 1250.5),
        ("specific gravity 1.025", 1.025),
        ("troponin .04", 0.04),
        ("smokes 1 1/2 ppd", 1.5),
        ("smokes two packs per day", 2),
        ("GCS of eight", 8),
        ("EF twenty-five percent", 25),
    ],
)
def test_a_number_is_read_in_any_notation(text, expected):
    assert [item.value for item in extract_measurements(text)] == [expected]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("EF 20-25%", ("", 20, 25)),
        ("EF 20% to 25%", ("", 20, 25)),
        ("EF between 20 and 25%", ("", 20, 25)),
        ("EF <15%", ("<", 15, 15)),
        ("EF≥55%", (">=", 55, 55)),
        ("EF is less than 15%", ("<", 15, 15)),
        ("EF 30% or less", ("<=", 30, 30)),
    ],
)
def test_a_range_or_bound_is_one_measurement(text, expected):
    assert [(item.comparator, item.low, item.high) for item in extract_measurements(text)] == [expected]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Na-131 K-4.2 HCO3-22 AnGap-14", [("sodium", 131), ("potassium", 4.2), ("bicarbonate", 22), ("AnGap", 14)]),
        ("Ca 9.1 Mg 2.0", [("calcium", 9.1), ("magnesium", 2)]),
        ("BP 128/76", [("systolic blood pressure", 128), ("diastolic blood pressure", 76)]),
        ("AST/ALT 45/60", [("AST", 45), ("ALT", 60)]),
        ("BUN and creatinine of 25 and 1.2", [("BUN", 25), ("creatinine", 1.2)]),
        ("Cr 1.2 -> 2.3", [("creatinine", 1.2), ("creatinine", 2.3)]),
        ("EF improved from 20% to 45%", [("LVEF", 20), ("LVEF", 45)]),
        ("FEV1 1.2 L (45%)", [("FEV1 volume", 1.2), ("FEV1", 45)]),
        ("PHQ-9 of 12, CA 125 was 300, CA 19-9 400", [("PHQ-9", 12), ("CA 125", 300), ("CA 19-9", 400)]),
        ("Test | Result | Reference\nFerritin | 900 | 20-300\nLipase | 80 | <60", [("Ferritin", 900), ("Lipase", 80)]),
        ("Date  Na  Lipase\n3/4/19  131  77", [("sodium", 131), ("Lipase", 77)]),
        ("Na K\n131 4.2", [("sodium", 131), ("potassium", 4.2)]),
        ("Sodium 131 L (135-145), K 4.1 (normal 3.5-5.0)", [("sodium", 131), ("potassium", 4.1)]),
        ("Hb (12-16) 9.1", [("hemoglobin", 9.1)]),
    ],
)
def test_each_value_of_a_panel_or_table_has_its_own_name(text, expected):
    assert [(name, value) for name, value, _ in list_values(text)] == expected


@pytest.mark.parametrize(
    "text",
    [
        "Echo 3/4/2019",
        "Echo 2019-03-04",
        "Echo 4.3.2019",
        "Echo March 4, 2019",
        "Echo 4 March 2019",
        "Echo on 7/10",
        "Cholecystectomy 1998",
        "Glucose at 10:30",
        "Glucose at 10 am",
        "IMPRESSION: 1. Gout 2. Asthma\n3. Anemia",
        "MRN 1234567",
        "Phone 555-010-0199",
        "Room 12",
        "COVID-19 and vitamin B12",
        "Fusion of C4-5, C5-6",
        "Potassium (normal range 3.5-5.0)",
        "Goal A1c 7",
        "Call if temperature > 101",
        "EF fell by 10%",
        "Hemoglobin is one of the tests",
    ],
)
def test_a_date_time_identifier_reference_or_instruction_is_no_measurement(text):
    assert extract_measurements(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "potassium 20 mEq",
        "gallbladder ejection fraction 20%",
        "urine sodium 120",
        "creatinine kinase 3",
        "weight loss 9 kg",
    ],
)
def test_a_dose_or_another_quantity_is_not_the_known_quantity(text):
    assert [item.quantity for item in extract_measurements(text)] == [""]


def test_offsets_count_code_points_and_cover_the_name_and_value():
    text = "😀 Café.\nEcho showed an LVEF of <20% today."
    (item,) = extract_measurements(text)
    assert text[item.start : item.end] == "LVEF of <20%"
    assert text[item.value_start : item.value_end] == "<20%"


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join))
def test_any_text_gives_ordered_measurements_inside_it(text):
    measurements = extract_measurements(text)
    assert [item.value_start for item in measurements] == sorted(item.value_start for item in measurements)
    for item in measurements:
        assert 0 <= item.start <= item.value_start < item.value_end <= item.end <= len(text)
        assert item.low <= item.value <= item.high
        assert item.name


@pytest.mark.slow
@pytest.mark.parametrize("fragment", ["1", "1-", "1.", "1 x ", "EF 1 ", "a ", "1,", "(1", "1\t", "1/", "a-1 ", " "])
def test_a_long_repetitive_text_takes_linear_time(fragment):
    def measure_seconds(repeat_count):
        start = time.process_time()
        extract_measurements(f"EF 1{fragment * repeat_count}")
        return time.process_time() - start

    assert measure_seconds(4000) < 20 * measure_seconds(500) + 0.05
