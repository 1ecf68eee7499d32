"""Constants and actions that the tests of several features share."""

from annotations.phenotype_management.actions import update_phenotype
from annotations.phenotypes.scales import STANDARD_SCALE

ALCOHOL_PRESENT = {"Alcohol": "present"}


def redefine_phenotype(team, phenotype, *, scale=STANDARD_SCALE, new_meaning=True):
    update_phenotype(
        actor=team.operator,
        phenotype=phenotype,
        name=phenotype.name,
        text="Daily use only.",
        keywords=[],
        scale=scale,
        new_meaning=new_meaning,
    )
