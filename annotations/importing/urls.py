"""The URL of the label endpoint."""

from annotations.importing import api

endpoints = {"labels": api.LabelViewSet}
