"""The `phenotype` query parameter that list endpoints share."""

from typing import Any

from rest_framework import serializers

from annotations.phenotypes.queries import get_phenotype_by_name


class PhenotypeFilterSerializer(serializers.Serializer[Any]):
    phenotype = serializers.CharField(source="phenotype__name", required=False)

    def validate_phenotype(self, name: str) -> str:
        """Reject an unknown `name`, which would otherwise return an empty list without an error."""
        study = self.context["view"].actor.study
        return get_phenotype_by_name(study, name, include_retired=True).name
