"""The API endpoints of studies and members."""

from django.test import Client


def test_a_user_who_is_no_admin_cannot_create_a_study(create_api_client):
    response = create_api_client("ann", "rater").client.post("/api/studies/", {"name": "Mine"})
    assert response.status_code == 403


def test_a_duplicate_study_name_is_rejected(admin_api):
    assert admin_api.client.post("/api/studies/", {"name": "trial"}).status_code == 400


def test_the_creator_of_a_study_becomes_its_admin_and_reviewer(admin_api):
    study = admin_api.client.post("/api/studies/", {"name": "Second", "unit": "patient"}).json()
    [member] = admin_api.client.get(f"/api/studies/{study['id']}/members/").json()["results"]
    assert study["unit"] == "patient"
    assert (member["username"], member["roles"]) == ("ada", ["reviewer", "admin"])


def test_adding_inviting_and_removing_a_member_are_audited(admin_api):
    member = admin_api.post("members/", username="ann", roles=["rater"]).json()
    link = admin_api.post(f"members/{member['id']}/invite/").json()["link"]
    assert "Welcome, ann" in Client().get(link, follow=True).text
    assert admin_api.put(f"members/{member['id']}/", roles=[]).json()["roles"] == []

    events = admin_api.get_results("events/", username="ada", action="member.")
    assert [(event["action"], event["via"]) for event in events] == [
        ("member.roles_set", "api"),
        ("member.invited", "api"),
        ("member.roles_set", "api"),
    ]


def test_the_last_admin_cannot_remove_their_own_admin_role(admin_api):
    [member] = admin_api.get_results("members/", username="ADA")
    assert "needs an admin" in admin_api.put(f"members/{member['id']}/", roles=["rater"]).json()["detail"]
