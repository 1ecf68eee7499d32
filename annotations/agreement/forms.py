"""The filter form of the agreement pages."""

from django import forms
from django.http import QueryDict

from annotations.agreement.report import AgreementOptions, AgreementReport, get_first_ratings
from annotations.phenotypes.models import Phenotype
from annotations.rounds.models import Round
from chartreview.studies.models import Study


class AgreementOptionsForm(forms.Form):
    round = forms.ModelChoiceField(Round.objects.none(), empty_label="All main rounds", required=False)
    categories = forms.ChoiceField(
        label="Compare",
        choices=[("", "Present or absent"), ("unsure", "Present, unsure or absent"), ("answers", "Exact answers")],
        required=False,
    )
    ratings = forms.ChoiceField(choices=[("", "Blind"), ("assisted", "Assisted")], required=False)

    def __init__(self, study: Study, query: QueryDict) -> None:
        super().__init__(query)
        self.fields["round"].queryset = study.rounds.order_by("pk")  # type: ignore[attr-defined]
        self.full_clean()

    def build_report(self, phenotype: Phenotype) -> AgreementReport:
        """Return the report with the selected options. An invalid option falls back to its default."""
        options = AgreementOptions(
            categories=self.cleaned_data.get("categories") or "sides", assisted=bool(self.cleaned_data.get("ratings"))
        )
        return AgreementReport(phenotype, get_first_ratings(phenotype, self.cleaned_data.get("round")), options)
