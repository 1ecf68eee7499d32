"""Converting RTF and HTML to the text that a reader would see."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chartreview.notes.formats.markup import strip_markup
from tests.chartreview.notes.formats.helpers import read_only_text

RTF_HEADER = (
    r"{\rtf1\ansi\ansicpg1252\deff0{\fonttbl{\f0 Calibri;}{\f1\fcharset2{\*\panose 0505}Symbol;}"
    r"{\f2\fcharset2 Wingdings;}{\f3\fcharset161 Arial Greek;}{\f4\fcharset128 MS Gothic;}{\f5 Segoe UI Symbol;}}"
)
CHECKBOX_FIELD = r"{\field{\*\fldinst FORMCHECKBOX {\*\formfield{\fftype1%s{\*\ffname Box}}}}{\fldrslt }}"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (r"Is {\deleted not }{\revised now }febrile.", "Is now febrile."),
        (r"Is \deleted not \deleted0 febrile.", "Is febrile."),
        (r"One{\deleted \par} line", "One line"),
        (r"{\mvf Moved. }Here. {\mvt Moved.}", "Here. Moved."),
        (r"Clear. \v Type here\plain  Soft.", "Clear. Soft."),
        (r"{\v Hint {\v0 shown} hint}", "shown"),
        (r"Has {\strike gout} {\striked1 lupus} asthma.", "Has asthma."),
        (r"One {\strike two\par}three", "One\nthree"),
        (r"25 {\f1 m}g, {\f1\'a3} 5, {\f1 b}-blocker", "25 µg, ≤ 5, β-blocker"),
        (r"25 {\f1\u-3987\'6d}g", "25 µg"),
        (r'25 {\field{\*\fldinst SYMBOL 109 \\f "Symbol" \\s 12}{\fldrslt\f1}}g', "25 µg"),
        (r"{\f5 mg}", "mg"),
        (r"{\f2\'fe} Cough {\f2\'a8} Fever", "☑ Cough ☐ Fever"),
        (r"2 x 10{\super 1}{\super 2}/L on the 3{\super rd}, SpO{\sub 2}", "2 x 10^12/L on the 3rd, SpO2"),
        (r"10\up6 3\up0  cells", "10^3 cells"),
        (CHECKBOX_FIELD % r"\ffres1" + " Cough", "[x] Cough"),
        (CHECKBOX_FIELD % r"\ffres0\ffdefres1" + " Cough", "[ ] Cough"),
        (CHECKBOX_FIELD % r"\ffres25\ffdefres1" + " Cough", "[x] Cough"),
        (r"{\field{\*\fldinst FORMDROPDOWN{\*\formfield{\fftype2\ffres1{\*\ffl Yes}{\*\ffl No}}}}{\fldrslt }}", "No"),
        (r'{\field{\*\fldinst HYPERLINK "page"}{\fldrslt the guide}}', "the guide"),
        (r"{\f3\'e1\'eb\'e3\'ef\'f2}", "αλγος"),
        (r"{\f4\'95\\\'83A}", "表ア"),
        (r"\uc2\u8804\'3c\'3d 3 \uc1\u-10179?\u-8704?", "≤ 3 😀"),
        (r"{\upr{ansi}{\*\ud{unicode}}}", "unicode"),
        (r"A{\pict\bin3 }{}}B{\*\unknown x}{\info{\title y}}", "AB"),
        (r"{\header Top\par}Body{\footnote Aside}.{\footer Top}", "Top\n\nBody.\n\nAside"),
        (r"\trowd Cough\cell{\strike Yes\cell}No\cell\row Next", "Cough||No|\nNext"),
        ("Cou\ngh\\\nFever \\{1\\}", "Cough\nFever {1}"),
    ],
)
def test_rtf_gives_its_visible_text(body, expected):
    assert strip_markup(RTF_HEADER + body + "}") == expected


def test_the_raw_bytes_of_an_rtf_file_use_its_code_page():
    assert read_only_text(r"{\rtf1\ansi\ansicpg1251 кашель}".encode("cp1251")) == "кашель"


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.text("aµ≥{}\\😀", min_size=1), st.sampled_from(["b", "v", "deleted", "strike", "i"]))))
def test_rtf_keeps_exactly_the_visible_runs(runs):
    def escape(text):
        code_units = memoryview(text.encode("utf-16-le")).cast("h")
        return "".join(rf"\u{code_unit}?" for code_unit in code_units)

    body = "".join(rf"{{\{control} {escape(text)}}}" for text, control in runs)
    assert strip_markup(RTF_HEADER + body + "}") == "".join(text for text, control in runs if control in ("b", "i"))


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<p>Has <s>gout</s> <del>lupus</del> <strike>a <b>cold</b></strike> asthma.</p>", "Has asthma."),
        ('<p>Has <span style="text-decoration: underline line-through">gout</span> asthma</p>', "Has asthma"),
        ('<p>A <span hidden>b</span><i style="visibility:hidden">c</i><i style="DISPLAY: none">d</i></p>', "A"),
        ("<html><style>.x{display:none} p .y{text-decoration-line:line-through}</style>"
         '<p>A <i class="x">b</i><i class="z y">c</i></p><i class="y">d</i>', "A\n\nd"),
        ('<html><style>#a{display:inline} .x{display:none}</style><i id="a" class="x">b</i>', "b"),
        ('<html><style>@media print{.x{display:none}}</style><i class="x">b</i>', "b"),
        ("<p>3 x 10<sup>6</sup> on the 1<sup>st</sup></p>", "3 x 10^6 on the 1st"),
        ('<p>5 <font face="Symbol">m</font>g <span style="font-family:Wingdings">þ</span></p>', "5 µg ☑"),
        ('<form><input type="checkbox" checked>Cough<br><input type=RADIO>Fever</form>', "[x] Cough\n[ ] Fever"),
        ('<p><span role="checkbox" aria-checked="false"></span>Cough</p>', "[ ] Cough"),
        ("<p>Smokes:<select><option>Daily<option selected>Never</select></p>", "Smokes: Never"),
        ('<p>Pulse<input value="72"><input type="hidden" value="9"></p>', "Pulse 72"),
        ("<table><tr><td>A<td><s>b</s><td>c<tr><td>D<td>e<td>f</table>", "A     c\nD  e  f"),
        ("<div>" + "<font>" * 300 + "deep</div><p>after</p>", "deep\n\nafter"),
        ("No effusion<BR/>BP <90 for <NAME><br>\nDone", "No effusion\nBP <90 for <NAME>\nDone"),
        ("Has <del>gout</del>asthma.\nWell.", "Has asthma.\nWell."),
    ],
)  # fmt: skip
def test_html_gives_its_visible_text(html, expected):
    assert strip_markup(html) == expected


@pytest.mark.parametrize("text", ["K <3.5, <NAME> &amp; <b>bold</b>", "Saw <script>alert(1)</script>", "{a} \\rtf"])
def test_text_that_is_not_markup_is_unchanged(text):
    assert strip_markup(text) == text


@pytest.mark.parametrize("markup", ["{\\rtf1" + "{" * 5000, "<div>" * 5000 + "text"], ids=["rtf", "html"])
def test_deeply_nested_markup_is_rejected(markup):
    with pytest.raises(ValueError, match="nested"):
        strip_markup(markup)


@pytest.mark.parametrize("encoding", ["iso-8859-2", "utf-8", "utf-16"])
def test_an_html_file_uses_its_declared_charset_unless_it_was_saved_as_unicode(encoding):
    assert read_only_text('<html><meta charset="ISO-8859-2"><p>Gorączka</p>'.encode(encoding)) == "Gorączka"


def test_a_selector_that_takes_exponential_time_is_rejected(monkeypatch):
    monkeypatch.setattr("chartreview.notes.formats.html_text.MAX_SELECTOR_STEPS", 50_000)
    with pytest.raises(ValueError, match="steps"):
        strip_markup("<html><style>p div div div div div i {display: none}</style>" + "<div>" * 100 + "<i>text</i>")
