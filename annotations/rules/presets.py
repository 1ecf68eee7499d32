"""Predefined rules and phenotypes that an admin can add to a study and then edit."""

from django.db import transaction

from annotations.phenotype_management.actions import create_phenotype
from annotations.phenotypes.scales import FIVE_POINT_SCALE
from chartreview.lib.exceptions import UserError
from chartreview.records.actions import save_rule
from chartreview.records.criteria import RuleCondition
from chartreview.studies.access import Actor

PRESET_NAMES = {"opioid-misuse": "Opioid misuse", "frequent-flyers": "Frequent flyers"}

# The scale and the rule follow Sharma et al. (2020). The paper lists no codes or drug names, so these are ours.
OPIOID_DEFINITION = """\
Taking an opioid other than as prescribed, or as an illicit drug.
Definite: the patient reports it, or a provider documents it.
Highly probable: two or more of the signs below, or opioid dependence with suspected misuse.
Probable: one of these signs: past misuse with none documented now; aberrant drug behaviour; misuse of another drug, \
apart from alcohol, while prescribed an opioid."""
OPIOID_KEYWORDS = (
    "heroin",
    "opioid",
    "opiate",
    "fentanyl",
    "naloxone",
    "narcan",
    "methadone",
    "buprenorphine",
    "overdose",
)
OPIOID_SCREENS = ("opiate", "opioid")
OPIOIDS = (
    "buprenorphine",
    "codeine",
    "fentanyl",
    "hydrocodone",
    "hydromorphone",
    "meperidine",
    "methadone",
    "morphine",
    "oxycodone",
    "oxymorphone",
    "tapentadol",
    "tramadol",
)
BENZODIAZEPINES = ("alprazolam", "chlordiazepoxide", "clonazepam", "diazepam", "lorazepam", "oxazepam", "temazepam")
ICD9_POISONING_CODES = ("965.0", "E850.0", "E850.1", "E850.2")
ICD10_INTOXICATION_CODES = ("F11.12", "F11.22", "F11.92")
ICD10_POISONING_PREFIXES = (
    "T40.0X",
    "T40.1X",
    "T40.2X",
    "T40.3X",
    "T40.4X",
    "T40.41",
    "T40.42",
    "T40.49",
    "T40.60",
    "T40.69",
)
POISONING_INTENT_DIGITS = "1234"  # 5 and 6 are adverse effects and underdosing
OPIOID_CODES = (
    # Without its version, E850.0 (heroin poisoning) would also match E85.0 of ICD-10, which is amyloidosis.
    *(f"ICD9:{code}" for code in ICD9_POISONING_CODES),
    *ICD10_INTOXICATION_CODES,
    *(prefix + digit for prefix in ICD10_POISONING_PREFIXES for digit in POISONING_INTENT_DIGITS),
)
# A condition with join="or" starts a new alternative.
OR_POSITIVE_OPIOID_SCREEN = RuleCondition("positive", OPIOID_SCREENS, join="or")
OPIOID_RULE = (
    OR_POSITIVE_OPIOID_SCREEN,
    RuleCondition("positive", ("cocaine", "phencyclidine")),
    OR_POSITIVE_OPIOID_SCREEN,
    RuleCondition("positive", ("benzodiazepine",)),
    RuleCondition("medication", BENZODIAZEPINES, negated=True),
    OR_POSITIVE_OPIOID_SCREEN,
    RuleCondition("positive", ("amphetamine",)),
    RuleCondition("medication", ("amphetamine", "amfetamine"), negated=True),
    OR_POSITIVE_OPIOID_SCREEN,
    RuleCondition("medication", OPIOIDS, negated=True),
    RuleCondition("code", OPIOID_CODES, join="or"),
)


@transaction.atomic
def add_preset(*, actor: Actor, preset: str) -> None:
    """Add the rule of `preset`, a key of `PRESET_NAMES`. The opioid preset also adds its phenotype."""
    if preset not in PRESET_NAMES or actor.study.rules.filter(name=PRESET_NAMES[preset]).exists():
        raise UserError("That preset is in the study already, or does not exist.")
    name = PRESET_NAMES[preset]
    if preset == "frequent-flyers":
        save_rule(actor=actor, name=name, conditions=[RuleCondition("admissions", number=3)])
    else:
        phenotype = create_phenotype(
            actor=actor, name=name, text=OPIOID_DEFINITION, keywords=OPIOID_KEYWORDS, scale=FIVE_POINT_SCALE
        )
        phenotype.rule = save_rule(actor=actor, name=name, conditions=OPIOID_RULE)
        phenotype.save(update_fields=["rule"])
