"""Reading Word documents."""

import io

import docx
import pytest

from chartreview.lib.exceptions import UserError
from tests.chartreview.notes.formats.helpers import build_docx, read_only_text


def build_run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def build_paragraph(*content):
    return f"<w:p>{''.join(item if item.startswith('<') else build_run(item) for item in content)}</w:p>"


def build_row(*cells, properties=""):
    content = "".join(f"<w:tc>{''.join(map(build_paragraph, cell.split('/')))}</w:tc>" for cell in cells)
    return f"<w:tr><w:trPr>{properties}</w:trPr>{content}</w:tr>"


def build_field(data, result=""):
    return (
        f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{data}</w:ffData></w:fldChar></w:r>'
        '<w:r><w:instrText>FIELD</w:instrText></w:r><w:r><w:fldChar w:fldCharType="separate"/></w:r>'
        f'{build_run(result)}<w:r><w:fldChar w:fldCharType="end"/></w:r>'
    )


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            ["Is ", "<w:del><w:r><w:delText>not</w:delText></w:r></w:del>", f"<w:ins>{build_run('now')}</w:ins>"],
            "Is now",
        ),
        ([f"<w:moveFrom>{build_run('A')}</w:moveFrom>", "B", f"<w:moveTo>{build_run('A')}</w:moveTo>"], "BA"),
        (["Has ", build_run("gout", "<w:strike/>"), build_run("hint", "<w:vanish/>"), " asthma"], "Has asthma"),
        ([build_run("shown", '<w:vanish w:val="0"/>')], "shown"),
        (["10", build_run("9", '<w:vertAlign w:val="superscript"/>')], "10^9"),
        (["5 ", '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>', "g"], "5 µg"),
        (["5 ", build_run("m", '<w:rFonts w:ascii="Symbol"/>'), "g"], "5 µg"),
        (["A", "<w:r><w:tab/><w:t>B</w:t><w:br/></w:r>", "C"], "A\tB\nC"),
        ([build_field('<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>'), " Cough"], "[x] Cough"),
        ([build_field('<w:checkBox><w:default w:val="0"/></w:checkBox>'), " Cough"], "[ ] Cough"),
        (
            [build_field('<w:ddList><w:result w:val="1"/><w:listEntry w:val="A"/><w:listEntry w:val="B"/></w:ddList>')],
            "B",
        ),
        ([build_field("", "warfarin")], "warfarin"),
        (
            [
                '<w:sdt><w:sdtPr><w14:checkbox><w14:checked w14:val="1"/></w14:checkbox></w:sdtPr>'
                f"<w:sdtContent>{build_run('☒')}</w:sdtContent></w:sdt>",
                " Cough",
            ],
            "[x] Cough",
        ),
        (
            [
                "Body",
                f"<w:r><mc:AlternateContent><mc:Choice><w:txbxContent>{build_paragraph('Box')}</w:txbxContent>"
                f"</mc:Choice><mc:Fallback>{build_paragraph('Box')}</mc:Fallback></mc:AlternateContent></w:r>",
            ],
            "Body\nBox",
        ),
    ],
)
def test_a_paragraph_gives_its_visible_text(content, expected):
    assert read_only_text(build_docx(build_paragraph(*content))) == expected


def test_a_table_gives_a_line_per_row_that_is_not_deleted():
    rows = build_row("Cough", "No") + build_row("Fever", "Yes", properties="<w:del/>") + build_row("A/B", "1/2")
    assert read_only_text(build_docx(f"<w:tbl>{rows}</w:tbl>")) == "Cough | No\nA | 1\nB | 2"


def test_cells_of_different_heights_are_not_interleaved():
    assert read_only_text(build_docx(f"<w:tbl>{build_row('A/B/C', 'D/E')}</w:tbl>")) == "A\nB\nC\nD\nE"


def test_text_is_hidden_by_an_inherited_style():
    styles = (
        '<w:style w:styleId="Base"><w:rPr><w:vanish/></w:rPr></w:style>'
        '<w:style w:styleId="Hint"><w:basedOn w:val="Base"/></w:style>'
    )
    body = build_paragraph("Well.", build_run("Type here", '<w:rStyle w:val="Hint"/>'))
    assert read_only_text(build_docx(body, styles=styles)) == "Well."


def test_headers_and_the_footnotes_of_visible_text_are_read():
    footnotes = "".join(f'<w:footnote w:id="{n}">{build_paragraph(f"Note {n}")}</w:footnote>' for n in (1, 2))
    reference = '<w:r><w:footnoteReference w:id="{}"/></w:r>'
    body = build_paragraph("Body", f"<w:del>{reference.format(1)}</w:del>", reference.format(2))
    assert (
        read_only_text(build_docx(body, header=build_paragraph("Top"), footnotes=footnotes)) == "Top\n\nBody\n\nNote 2"
    )


def test_a_bullet_that_is_a_checkbox_keeps_its_state():
    numbering = (
        '<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:numFmt w:val="bullet"/><w:lvlText w:val="\uf0a8"/>'
        '<w:rPr><w:rFonts w:ascii="Wingdings"/></w:rPr></w:lvl></w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    )
    body = build_paragraph('<w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr>', "Cough")
    assert read_only_text(build_docx(body, numbering=numbering)) == "☐ Cough"


def test_a_document_from_a_full_template_is_read():
    document = docx.Document()
    document.add_heading("Plan")
    document.add_paragraph("Rest.")
    output = io.BytesIO()
    document.save(output)
    assert read_only_text(output.getvalue()) == "Plan\nRest."


def test_a_document_with_entities_is_rejected():
    with pytest.raises(UserError, match="Word file that is damaged"):
        read_only_text(build_docx(build_paragraph("&a;"), prologue='<!DOCTYPE d [<!ENTITY a "text">]>'))


def test_a_decompression_bomb_is_rejected(monkeypatch):
    monkeypatch.setattr("chartreview.notes.formats.documents.MAX_DOCX_EXPANSION_BYTES", 2**20)
    with pytest.raises(UserError, match="unpacks to more than 1 MB"):
        read_only_text(build_docx("<w:p/>" * 2**18))
