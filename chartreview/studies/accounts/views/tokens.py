"""The pages on which users manage their API tokens."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from chartreview.lib.web.forms import catch_user_errors, get_form_kwargs, parse_whole_number
from chartreview.studies.access import has_passed_second_factor
from chartreview.studies.accounts import tokens
from chartreview.studies.accounts.forms import TokenForm
from chartreview.studies.idempotency import mark_replayable
from chartreview.studies.shortcuts import get_signed_in_user


def list_tokens(request: HttpRequest) -> HttpResponse:
    """List the user's tokens, and create one on POST.

    The new key is rendered in the POST response, since a redirect would have to store it.
    """
    user = get_signed_in_user(request)
    form = TokenForm(**get_form_kwargs(request))
    key = None
    if form.is_valid():
        with catch_user_errors(form):
            name = form.cleaned_data["name"]
            key = tokens.create_token(user=user, name=name, passed_second_factor=has_passed_second_factor(request))
            form = TokenForm()
    context = {"form": form, "key": key, "tokens": user.tokens.order_by("-pk")}
    response = render(request, "chartreview/studies/accounts/tokens.html", context)
    return mark_replayable(response) if key else response


@require_POST
def revoke_token(request: HttpRequest) -> HttpResponse:
    token_id = parse_whole_number(request.POST.get("token")) or 0
    if token := get_signed_in_user(request).tokens.filter(pk=token_id).first():
        tokens.revoke_token(token=token)
        messages.success(request, f"“{token.name}” no longer works.")
    return redirect("tokens")
