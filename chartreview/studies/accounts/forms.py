"""The forms for signing in and for managing an account."""

from typing import Any

from django import forms
from django.contrib.auth.forms import SetPasswordForm, UserCreationForm, UsernameField
from django.utils.crypto import constant_time_compare

from chartreview.studies.accounts.actions import get_setup_code
from chartreview.studies.models import User

PASSWORD_HINT = "At least 10 characters. A few unrelated words work well."


def _build_password_field(label: str, *, autocomplete: str, help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput(attrs={"autocomplete": autocomplete})
    return forms.CharField(label=label, strip=False, max_length=1000, help_text=help_text, widget=widget)


class SignInForm(forms.Form):
    username = UsernameField(max_length=150, widget=forms.TextInput(attrs={"autofocus": True}))
    password = _build_password_field("Password", autocomplete="current-password")


class CurrentPasswordForm(forms.Form):
    password = _build_password_field("Current password", autocomplete="current-password")


class NewPasswordForm(SetPasswordForm):  # type: ignore[type-arg]
    new_password1 = _build_password_field("New password", autocomplete="new-password", help_text=PASSWORD_HINT)
    new_password2 = _build_password_field("New password, once more", autocomplete="new-password")


class ChangePasswordForm(NewPasswordForm, CurrentPasswordForm):
    field_order = ["password"]


class SecondFactorCodeForm(forms.Form):
    code = forms.CharField(
        max_length=40,
        widget=forms.TextInput(attrs={"autocomplete": "one-time-code", "autofocus": True, "spellcheck": "false"}),
    )


class FirstAdminForm(UserCreationForm):  # type: ignore[type-arg]
    code = forms.CharField(label="Setup code", help_text="It is in the link that “chartreview serve” printed.")

    class Meta:
        model = User
        fields = ["username"]
        help_texts = {"username": ""}

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fields["password1"].help_text = PASSWORD_HINT
        self.fields["password2"].help_text = ""

    def clean_code(self) -> None:
        if not constant_time_compare(self.cleaned_data["code"], get_setup_code()):
            raise forms.ValidationError("This is not the code that the server printed.")


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What will use it, such as “Nightly import”.")
