"""The forms that create, edit or import phenotypes. They only parse: the actions validate."""

from typing import IO, Any

from django import forms

from annotations.phenotype_management.importing import DefinitionChange
from annotations.phenotypes.models import MAX_PHENOTYPE_NAME_LENGTH, Phenotype
from annotations.phenotypes.scales import FIVE_POINT_SCALE, MAX_SCALE_TEXT_LENGTH, STANDARD_SCALE, AnswerScale
from annotations.phenotypes.validation import MAX_DEFINITION_LENGTH, MAX_KEYWORD_LIST_LENGTH
from chartreview.lib.exceptions import UserError
from chartreview.lib.web.forms import CommaSeparatedField, TableFileField

PRESET_SCALES = {"standard": STANDARD_SCALE, "five-point": FIVE_POINT_SCALE}
CUSTOM_SCALE_CHOICE = "own"


class PhenotypeForm(forms.Form):
    """`cleaned_data` holds the keyword arguments of `create_phenotype` or `update_phenotype`."""

    name = forms.CharField(max_length=MAX_PHENOTYPE_NAME_LENGTH, widget=forms.TextInput(attrs={"autofocus": True}))
    text = forms.CharField(
        label="Definition",
        help_text="What counts and what does not. Raters see this beside every chart.",
        required=False,
        widget=forms.Textarea(attrs={"rows": 6, "maxlength": MAX_DEFINITION_LENGTH}),
    )
    keywords = CommaSeparatedField(
        help_text="Optional, with commas between them. End one with * to match any ending. "
        "A comparison such as LVEF ≤ 30 matches measured values.",
        required=False,
        widget=forms.TextInput(attrs={"maxlength": MAX_KEYWORD_LIST_LENGTH}),
    )
    scale = forms.ChoiceField(
        label="Answers",
        choices=[
            ("standard", "Present, unsure or absent"),
            ("five-point", "Definite, highly probable, probable (positive); uncertain, definitely not (negative)"),
            (CUSTOM_SCALE_CHOICE, "A scale of your own"),
        ],
        initial="standard",
        required=False,
        widget=forms.RadioSelect,
    )
    own_scale = forms.CharField(
        label="Your scale",
        help_text="An answer a line, from most to least sure. Each is positive, negative, or for a senior.",
        initial=str(STANDARD_SCALE),
        required=False,
        max_length=MAX_SCALE_TEXT_LENGTH,
        widget=forms.Textarea(attrs={"rows": 5, "data-when": f"scale={CUSTOM_SCALE_CHOICE}"}),
    )
    new_meaning = forms.NullBooleanField(
        label="If you changed the name, the definition or the answers, what changed?",
        widget=forms.RadioSelect(
            choices=[
                ("false", "Only the wording. Earlier answers still count."),
                ("true", "The meaning. Earlier answers are kept but no longer count. Charts can be rated again."),
            ]
        ),
    )

    def __init__(self, *, is_meaning_in_use: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not is_meaning_in_use:
            del self.fields["new_meaning"]

    @staticmethod
    def build_initial(phenotype: Phenotype) -> dict[str, Any]:
        definition = phenotype.current_definition
        preset_names = [name for name, scale in PRESET_SCALES.items() if scale == definition.scale]
        return {
            "name": phenotype.name,
            "text": definition.text,
            "keywords": phenotype.keywords,
            "scale": preset_names[0] if preset_names else CUSTOM_SCALE_CHOICE,
            "own_scale": str(definition.scale),
        }

    def clean(self) -> None:
        """Replace the fields `scale` and `own_scale` with one `AnswerScale`."""
        scale_text = self.cleaned_data.pop("own_scale", "")
        scale_choice = self.cleaned_data.get("scale") or "standard"
        try:
            self.cleaned_data["scale"] = PRESET_SCALES.get(scale_choice) or AnswerScale.parse(scale_text)
        except UserError as error:
            self.add_error("own_scale", str(error))


class PhenotypeImportForm(forms.Form):
    """`cleaned_data` holds the keyword arguments of `import_phenotypes`."""

    file = TableFileField(label="File of phenotypes")
    definition_change = forms.ChoiceField(
        label="If the file replaces a definition, what changed?",
        choices=DefinitionChange.choices,
        required=False,
        widget=forms.RadioSelect,
    )

    def __init__(self, *, has_phenotypes: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not has_phenotypes:
            del self.fields["definition_change"]

    def clean_file(self) -> IO[bytes]:
        file: IO[bytes] = self.cleaned_data["file"].file
        return file
