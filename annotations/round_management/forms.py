"""The forms that create a randomly sampled round and rename a round."""

from typing import Any

from django import forms

from annotations.rounds import options
from annotations.rounds.forms import ScopedRoundOptionsForm
from annotations.rounds.models import MAX_ROUND_NAME_LENGTH, RoundPurpose
from annotations.rounds.queries import get_users_with_role
from annotations.rounds.sampling import Enrichment
from chartreview.records.models import Rule
from chartreview.studies.models import Role, Study, User

PURPOSE_CHOICES = {
    RoundPurpose.MAIN.value: "Main: its ratings become labels",
    RoundPurpose.PILOT.value: "Pilot: try out the definitions. It stays out of the results",
    RoundPurpose.QUALIFYING.value: "Qualifying: admit new raters who agree with a senior. It stays out of the results",
}


class NewRoundForm(ScopedRoundOptionsForm):
    """The page's script shows a widget only while its `data-when` condition holds."""

    purpose = forms.ChoiceField(choices=PURPOSE_CHOICES, initial=RoundPurpose.MAIN, widget=forms.RadioSelect)
    size = options.SIZE.build_form_field(label="Charts")
    include_labelled = forms.BooleanField(
        label="Include charts that already have imported labels",
        required=False,
        widget=forms.CheckboxInput(attrs={"data-when": "purpose=main"}),
    )
    rule = forms.ModelChoiceField(
        Rule.objects.none(),
        label="Oversample charts that meet a rule",
        help_text="Metrics, thresholds and calibration are then weighted by each chart’s chance of being drawn.",
        empty_label="No: a simple random sample",
        required=False,
    )
    rule_share = options.RULE_FRACTION.build_percentage_field(
        label="With a rule, the share that meets it, in %", initial=options.DEFAULT_RULE_FRACTION
    )
    matched = forms.BooleanField(label="With a rule, match the other charts by sex and age", required=False)
    candidates = forms.ModelMultipleChoiceField(
        User.objects.none(),
        help_text="Tick only those who must qualify. They get no charts from main rounds until they pass.",
        required=False,
        widget=forms.CheckboxSelectMultiple(attrs={"data-when": "purpose=qualifying"}),
    )
    senior = forms.ModelChoiceField(
        User.objects.none(),
        help_text="They rate the same charts, and each candidate is compared with them.",
        required=False,
        widget=forms.Select(attrs={"data-when": "purpose=qualifying"}),
    )
    pass_kappa = options.PASS_KAPPA.build_form_field(
        label="Kappa needed to pass",
        initial=options.DEFAULT_PASS_KAPPA,
        widget=forms.NumberInput(attrs={"data-when": "purpose=qualifying", "step": 0.01}),
    )
    assisted = forms.BooleanField(
        label="Show the models’ highlights, except on test charts. Such ratings count as assisted",
        required=False,
        widget=forms.CheckboxInput(attrs={"data-when": "purpose=main pilot"}),
    )

    field_order = [
        "name",
        "purpose",
        "size",
        "include_labelled",
        "rule",
        "rule_share",
        "matched",
        "raters",
        "candidates",
        "senior",
        "pass_kappa",
        "ratings_per_chart",
        "share_rated_twice",
        "keywords",
        "assisted",
        "seed",
    ]

    def __init__(self, study: Study, **kwargs: Any) -> None:
        super().__init__(study, **kwargs)
        self.fields["ratings_per_chart"].widget.attrs["data-when"] = "purpose=main pilot"
        self.fields["raters"].widget.attrs["data-when"] = "purpose=main pilot"
        self.fields["raters"].required = self.data.get("purpose") != RoundPurpose.QUALIFYING
        self.fields["candidates"].queryset = get_users_with_role(study, Role.RATER)  # type: ignore[attr-defined]
        self.fields["senior"].queryset = get_users_with_role(study, Role.SENIOR)  # type: ignore[attr-defined]
        self.fields["rule"].queryset = study.rules.all()  # type: ignore[attr-defined]
        if not study.rules.exists():
            for field_name in ("rule", "rule_share", "matched"):
                del self.fields[field_name]

    def clean(self) -> None:
        """For a qualifying round, use `candidates` in place of `raters`, which selects every rater by default."""
        candidates = self.cleaned_data.pop("candidates", None)
        if self.cleaned_data.get("purpose") != RoundPurpose.QUALIFYING:
            return
        self.cleaned_data["raters"] = candidates
        if not candidates and "candidates" not in self.errors:
            self.add_error("candidates", "Tick at least one candidate.")
        # The size is empty by default, which would make each candidate rate every training chart.
        if self.cleaned_data.get("size") is None and "size" not in self.errors:
            self.add_error(
                "size", "A qualifying round needs a number of charts, since each candidate rates all of them."
            )

    def get_round_options(self) -> dict[str, Any]:
        round_options = super().get_round_options()
        rule = round_options.pop("rule", None)
        rule_fraction = round_options.pop("rule_share", options.DEFAULT_RULE_FRACTION)
        match_controls = round_options.pop("matched", False)
        if rule:
            round_options["enrichment"] = Enrichment(rule.conditions, rule_fraction, match_controls)
        return round_options


class RenameRoundForm(forms.Form):
    name = forms.CharField(max_length=MAX_ROUND_NAME_LENGTH, widget=forms.TextInput(attrs={"autofocus": True}))
