"""The demo's root URL configuration: its sign-in page, and all URLs of a normal installation."""

from django.urls import include, path

from phenotyping.demo import views

handler500 = "chartreview.lib.outages.handle_server_error"
urlpatterns = [path("demo/", views.enter_demo, name="demo-entry"), path("", include("chartreview.urls"))]
