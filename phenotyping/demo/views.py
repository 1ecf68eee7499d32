"""The demo's sign-in page, which needs no password. Only the demo's URL configuration includes it."""

from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from chartreview.studies.models import User
from phenotyping.demo.users import DEMO_USERS


@login_not_required
def enter_demo(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        demo_users = User.objects.filter(username__in=[user.username for user in DEMO_USERS])
        login(request, get_object_or_404(demo_users, username=request.POST.get("username")))
        return redirect("studies")
    return render(request, "phenotyping/demo/entry.html", {"demo_users": DEMO_USERS})
