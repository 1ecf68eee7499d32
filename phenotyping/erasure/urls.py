"""The URLs of erasure."""

from django.urls import path

from phenotyping.erasure import views
from phenotyping.erasure.api import ErasureViewSet

study_patterns = [
    path("data/erase-patient/", views.erase_patient, name="erase-patient"),
    path("data/erase-study/", views.erase_study, name="erase-study"),
]

endpoints = {"erasures": ErasureViewSet}
