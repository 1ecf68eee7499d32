"""The readers of vocabulary files."""

import pytest

from phenotyping.engine.concepts.readers import read_vocabulary
from phenotyping.engine.errors import EngineError


def read_files(files, **filters):
    openers = {name: lambda text=text: iter(text.splitlines(keepends=True)) for name, text in files.items()}
    return read_vocabulary(openers, **filters)


def list_terms(vocabulary):
    return {concept_id: vocabulary.get_terms(concept_id) for concept_id in vocabulary.concepts}


def build_atom_row(cui, term, source="MSH", language="ENG", status="S", suppress="N"):
    return f"{cui}|{language}|{status}|L1|PF|S1|Y|A1||||{source}|PT|1|{term}|0|{suppress}||\n"


UMLS_FILES = {
    "MRCONSO.RRF.gz": build_atom_row("C0000001", "Pyrexia")
    + build_atom_row("C0000001", "Fever", status="P")
    + build_atom_row("C0000001", "Fiebre", language="SPA")
    + build_atom_row("C0000001", "Ague", suppress="O")
    + build_atom_row("C0000002", "Aspirin", source="RXNORM"),
    "MRSTY.RRF": "C0000001|T184|A2.2|Sign or Symptom|AT1||\nC0000002|T121|A1.4|Pharmacologic Substance|AT2||\n",
}


def test_umls_gives_preferred_names_and_groups_without_suppressed_rows():
    vocabulary = read_files(UMLS_FILES)
    assert list_terms(vocabulary) == {"C0000001": ["Fever", "Pyrexia"], "C0000002": ["Aspirin"]}
    assert [(concept.name, concept.group) for concept in vocabulary.concepts.values()] == [
        ("Fever", "symptom"),
        ("Aspirin", "drug"),
    ]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"sources": ["rxnorm"]}, {"C0000002": ["Aspirin"]}),
        ({"semantic_types": ["T121"]}, {"C0000002": ["Aspirin"]}),
        ({"semantic_types": ["sign or symptom"], "languages": ["SPA"]}, {"C0000001": ["Fiebre"]}),
    ],
)
def test_umls_is_filtered_by_source_semantic_type_and_language(filters, expected):
    assert list_terms(read_files(UMLS_FILES, **filters)) == expected


def test_umls_files_are_detected_by_content():
    renamed_files = dict(zip("ab", UMLS_FILES.values(), strict=True))
    assert list_terms(read_files(renamed_files)) == list_terms(read_files(UMLS_FILES))


def test_bsv_is_read_with_each_column_count():
    text = "// note\n# note\n5|chill\nC5|184|rigor\n\n6|T47|gout|Gout\nX1|T184|1|SAB|ache|Pain\n"
    vocabulary = read_files({"own.bsv": text})
    assert list_terms(vocabulary) == {"C0000005": ["chill", "rigor"], "C0000006": ["gout"], "X1": ["ache"]}
    gout = vocabulary.concepts["C0000006"]
    assert (gout.name, gout.group) == ("Gout", "disorder")


def test_obo_gives_cuis_and_exact_synonyms_without_obsolete_terms():
    text = (
        "format-version: 1.2\n[Term]\nid: DOID:1\nname: gout ! a comment\n"
        'synonym: "the \\"king\\"" EXACT []\n'
        'synonym: "arthritis" BROAD []\nxref: UMLS_CUI:C0000009\n[Term]\nid: DOID:2\nname: dropsy\n'
        "is_obsolete: true\n[Typedef]\nid: part_of\nname: part of\n[Term]\nid: DOID:3\nname: asthma\n"
    )
    assert list_terms(read_files({"d.txt": text})) == {"C0000009": ["gout", 'the "king"'], "DOID:3": ["asthma"]}


@pytest.mark.parametrize(
    "text",
    [
        'A1,gout\nA2,"pain, chest"\n',
        "A1\tgout\nA2\tpain, chest\n",
        "\ufeffID;Term\r\nA1;gout\r\nA2;pain, chest\r\n",
        "Our list, 2024;;\n;;\nTerm;Notes;Concept ID\ngout;;A1\npain, chest;x;A2\n;;\n",
        "Our list\nKennung;Begriff\nA1;gout\nA2;pain, chest\n",
    ],
)
def test_the_delimiter_header_and_title_of_a_table_are_detected(text):
    assert list_terms(read_files({"terms.csv": text})) == {"A1": ["gout"], "A2": ["pain, chest"]}


@pytest.mark.parametrize(
    ("files", "filters", "message"),
    [
        ({}, {}, "Choose a vocabulary file"),
        ({"a.csv": ""}, {}, "a.csv is not"),
        ({"a.csv": "id,term\n"}, {}, "holds no terms"),
        ({"a.csv": "id,term\n1,gout\n2,\n"}, {}, "row 3: the term is empty"),
        ({"a.csv": "id,term\n,gout\n"}, {}, "row 2: the id is empty"),
        ({"a.csv": "id,term\n1,pain, chest\n"}, {}, "row 2: it has too many cells"),
        ({"a.csv": 'id,term\n1,"gout\n'}, {}, "row 2: a double quote"),
        ({"a.csv": "1,x,gout\n"}, {}, "needs a header"),
        ({"a.csv": "1,gout\n"}, {"sources": ["MSH"]}, "not among the files"),
        ({"a.bsv": "1|gout\ngout\n"}, {}, "row 2: it has 1 fields"),
        ({"a.obo": "[Term]\nname: gout\n"}, {}, "row 1: the id is empty"),
        ({"MRCONSO.RRF": build_atom_row("C1", "Gout") + "C2|ENG"}, {}, "row 2: .* cut short"),
        ({"MRCONSO.RRF": build_atom_row("C1", "Gout")}, {"semantic_types": ["T047"]}, "add MRSTY"),
        ({"MRSTY.RRF": UMLS_FILES["MRSTY.RRF"]}, {}, "Add MRCONSO"),
        (UMLS_FILES, {"sources": ["SNOMED"]}, "no source named SNOMED"),
        (UMLS_FILES, {"semantic_types": ["T999"]}, "no semantic type “T999”"),
        (UMLS_FILES, {"languages": ["FRE"]}, "No row"),
    ],
)
def test_an_error_names_its_location_and_cause(files, filters, message):
    with pytest.raises(EngineError, match=message):
        read_files(files, **filters)


def test_a_bsv_row_without_a_term_names_its_concept():
    vocabulary = read_files({"drugs.bsv": "C7|T121|tylenol\nC7|||Acetaminophen\n"})
    assert (vocabulary.concepts["C0000007"].name, list_terms(vocabulary)) == (
        "Acetaminophen",
        {"C0000007": ["tylenol"]},
    )


@pytest.mark.parametrize(
    ("terms", "expected"),
    [(["COUGH", "GOUT", "MI"], ["cough", "gout", "MI"]), (["AIDS", "MI"], ["AIDS", "MI"]), (["cough", "AIDS"], None)],
)
def test_only_a_file_of_words_wholly_in_capitals_is_lowered(terms, expected):
    rows = "".join(f"C{index}|{term}\n" for index, term in enumerate(terms))
    assert [term for [term] in list_terms(read_files({"a.bsv": rows})).values()] == (expected or terms)


ONTOLOGY = """format-version: 1.2
data-version: releases/2026-03-01
property_value: dcterms:license https://creativecommons.org/licenses/by/4.0/

[Term]
id: T:1
name: arthritis
synonym: "joint pain" []

[Term]
id: T:2
name: gout
is_a: T:1 ! arthritis
"""


def test_an_obo_synonym_without_a_scope_is_only_related():
    assert list_terms(read_files({"t.obo": ONTOLOGY}))["T:1"] == ["arthritis"]


def test_an_ontology_keeps_its_is_a_relations():
    assert read_files({"t.obo": ONTOLOGY}).list_narrower_concepts("T:1") == ["T:2"]


def test_an_ontology_is_credited_with_its_version_and_licence():
    expected = "version releases/2026-03-01, https://creativecommons.org/licenses/by/4.0/"
    assert read_files({"t.obo": ONTOLOGY}).sources == (("t.obo", expected),)


def test_a_missing_marker_in_a_table_is_not_a_term():
    vocabulary = read_files({"terms.csv": "id,name,term\nX1,NULL,fever\nX2,cough,NULL\n"}, missing_markers={"NULL"})
    assert list(map(list, list_terms(vocabulary).values())) == [["fever"], ["cough"]]


@pytest.mark.parametrize("marker", ["NULL", "#N/A"])
def test_a_missing_marker_in_a_table_is_not_an_id(marker):
    with pytest.raises(EngineError, match="row 3: the id is empty"):
        read_files({"terms.csv": f"id,term\nX1,fever\n{marker},cough\n"}, missing_markers={marker})
