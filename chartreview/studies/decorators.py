"""The decorator that authorises every page of a study."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest
from django.http.response import HttpResponseBase

from chartreview.lib.exceptions import UserError
from chartreview.studies.access import SecondFactorRequiredError, get_request_actor
from chartreview.studies.models import Channel, Role
from chartreview.studies.shortcuts import redirect_back

type View = Callable[..., HttpResponseBase]


def require_study_role(*roles: Role) -> Callable[[View], View]:
    """Restrict a view to members with one of `roles`, and pass it an `Actor` in place of the URL's `study_id`.

    A `UserError` that the view does not catch becomes an error message on the referring page.
    """

    def decorate_view(view: View) -> View:
        @wraps(view)
        def call_view(request: HttpRequest, study_id: int, **kwargs: Any) -> HttpResponseBase:
            try:
                actor = get_request_actor(request, study_id, Channel.PAGE)
            except SecondFactorRequiredError:
                return redirect_to_login(request.get_full_path(), "second-factor")
            setattr(request, "actor", actor)  # noqa: B010
            actor.require_role(*roles)
            try:
                return view(request, actor, **kwargs)
            except UserError as error:
                messages.error(request, str(error))
                return redirect_back(request, actor)

        return call_view

    return decorate_view
