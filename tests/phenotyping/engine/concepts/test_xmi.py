"""The reader of cTAKES output."""

from io import BytesIO
from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phenotyping.engine.concepts.mentions import ConceptMention
from phenotyping.engine.concepts.readers.xmi import read_xmi
from phenotyping.engine.concepts.vocabulary import Concept
from phenotyping.engine.errors import EngineError


def build_xmi(text, begin, end, attributes="", references="3 4"):
    return f"""<xmi:XMI xmlns:xmi="http://www.omg.org/XMI" xmlns:cas="http:///uima/cas.ecore">
        <cas:Sofa xmi:id="1" sofaString={quoteattr(text)}/>
        <Mention xmi:id="2" sofa="1" begin="{begin}" end="{end}"
            ontologyConceptArr="{references}" {attributes}/>
        <UmlsConcept xmi:id="3" code="1" cui="C0000001" tui="T047" preferredText="Gout"/>
        <UmlsConcept xmi:id="4" code="2" cui="C0000001" tui="T047" preferredText="Gout"/>
        <cas:FSArray xmi:id="5" elements="3 4"/>
    </xmi:XMI>""".encode()


@pytest.mark.parametrize("references", ["3 4", "5"])
def test_a_mention_keeps_its_modifiers_and_is_deduplicated(references):
    file = BytesIO(build_xmi("gout", 0, 4, 'polarity="-1" subject="family_member" historyOf="1"', references))
    mention = ConceptMention(0, 4, "C0000001", negated=True, family=True, history=True)
    concept = Concept("C0000001", "Gout", "disorder", "cTAKES")
    assert read_xmi(file) == ("gout", [mention], [concept])


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.text("a😀é\r\n"), st.text("a😀é\r\n"))
def test_utf16_offsets_are_converted_to_code_points(prefix, suffix):
    begin = len(prefix.encode("utf-16-le")) // 2
    text, [mention], _ = read_xmi(BytesIO(build_xmi(f"{prefix}gout{suffix}", begin, begin + 4)))
    assert text[mention.start : mention.end] == "gout"
    assert "\r" not in text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "entities"),
        (b"<a>\nprivate words", "Line 2"),
        (b"<a/>", "no note text"),
        (build_xmi("private", 0, 99), "outside"),
        (build_xmi("private", "x", 4), "outside"),
        (build_xmi("private", 0, 4, references="9"), "not in the file"),
    ],
)
def test_an_invalid_file_is_rejected_without_quoting_its_text(content, message):
    with pytest.raises(EngineError, match=message) as error:
        read_xmi(BytesIO(content))
    assert "private" not in str(error.value)


@pytest.mark.parametrize(
    ("attributes", "modifiers"),
    [
        ('uncertainty="1"', {"uncertain": True}),
        ('conditional="true"', {"hypothetical": True}),
        ('generic="true"', {"hypothetical": True}),
        ('subject="other"', {"family": True}),
        ('subject="donor_other"', {"family": True}),
        ('subject="patient" uncertainty="0" conditional="false" polarity="1"', {}),
    ],
)
def test_each_attribute_of_a_mention_gives_its_modifier(attributes, modifiers):
    _, mentions, _ = read_xmi(BytesIO(build_xmi("gout", 0, 4, attributes)))
    assert mentions == [ConceptMention(0, 4, "C0000001", **modifiers)]
