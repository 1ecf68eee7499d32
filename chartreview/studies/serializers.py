"""The API representations of studies and members."""

from typing import Any

from rest_framework import serializers

from chartreview.studies.models import MAX_STUDY_NAME_LENGTH, Member, Role, Study


class StudySerializer(serializers.ModelSerializer[Study]):
    name = serializers.CharField(max_length=MAX_STUDY_NAME_LENGTH)

    class Meta:
        model = Study
        fields = ["id", "name", "unit", "requires_second_factor"]
        read_only_fields = ["requires_second_factor"]


class MemberSerializer(serializers.ModelSerializer[Member]):
    username = serializers.CharField(source="user.username", max_length=150)
    roles = serializers.ListField(child=serializers.ChoiceField(Role.choices), min_length=1)
    has_password = serializers.BooleanField(source="user.has_usable_password", read_only=True)
    can_sign_in = serializers.BooleanField(source="user.can_sign_in", read_only=True)
    has_second_factor = serializers.BooleanField(source="user.has_second_factor", read_only=True)

    class Meta:
        model = Member
        fields = ["id", "username", "roles", "has_password", "can_sign_in", "has_second_factor"]


class MemberFilterSerializer(serializers.Serializer[Any]):
    username = serializers.CharField(source="user__username__iexact", required=False)


class RolesSerializer(serializers.Serializer[Any]):
    roles = serializers.ListField(child=serializers.ChoiceField(Role.choices), help_text="None ends their access.")


class InvitationSerializer(serializers.Serializer[Any]):
    link = serializers.URLField(help_text="It works once. An invitation lasts a week, and a reset a day.")


class RequirementSerializer(serializers.Serializer[Any]):
    required = serializers.BooleanField()  # type: ignore[assignment]
