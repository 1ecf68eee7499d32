"""The URLs of studies and members, together with those of accounts and the audit trail."""

from django.urls import path

from chartreview.studies import views
from chartreview.studies.accounts import urls as account_urls
from chartreview.studies.api import MemberViewSet
from chartreview.studies.audit import urls as audit_urls

site_patterns = [
    path("", views.list_studies, {"skip_if_single": True}, name="studies"),
    path("studies/", views.list_studies, name="all-studies"),
    path("studies/new/", views.create_study, name="new-study"),
    *account_urls.site_patterns,
]

study_patterns = [
    path("adopt/", views.adopt_study, name="adopt-study"),
    *audit_urls.study_patterns,
    path("members/", views.list_members, name="members"),
    path("members/<int:member_id>/roles/", views.set_roles, name="set-roles"),
    path("members/<int:member_id>/invite/", views.invite_member, name="invite"),
    path("members/<int:member_id>/two-step/", views.reset_second_factor, name="reset-second-factor"),
    path("members/two-step/", views.set_second_factor_requirement, name="require-second-factor"),
]

endpoints = {"members": MemberViewSet, **audit_urls.endpoints}
