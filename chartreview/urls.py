"""The root URL configuration, which collects the pages and API endpoints of every feature.

URLs contain only primary keys, never the external ID of a patient or a note.
"""

from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView
from rest_framework.routers import SimpleRouter

from annotations import urls as annotations_urls
from chartreview.jobs import urls as jobs_urls
from chartreview.jobs.views import check_health
from chartreview.notes import urls as notes_urls
from chartreview.records import urls as records_urls
from chartreview.studies import urls as studies_urls
from chartreview.studies.api import StudyViewSet
from chartreview.studies.views import show_api_reference
from phenotyping.access_report import urls as access_report_urls
from phenotyping.active_learning import urls as active_learning_urls
from phenotyping.charts import urls as charts_urls
from phenotyping.cohorts import urls as cohorts_urls
from phenotyping.concepts import urls as concepts_urls
from phenotyping.corrections import urls as corrections_urls
from phenotyping.dashboard import urls as dashboard_urls
from phenotyping.erasure import urls as erasure_urls
from phenotyping.evaluation import urls as evaluation_urls
from phenotyping.exports import urls as exports_urls
from phenotyping.imports import urls as imports_urls
from phenotyping.keywords import urls as keywords_urls
from phenotyping.phrase_studies import urls as phrase_studies_urls
from phenotyping.prevalence import urls as prevalence_urls
from phenotyping.reports import urls as reports_urls
from phenotyping.scoring import urls as scoring_urls
from phenotyping.sharing import urls as sharing_urls
from phenotyping.training import urls as training_urls

FEATURE_URL_MODULES = (
    studies_urls,
    jobs_urls,
    notes_urls,
    records_urls,
    annotations_urls,
    concepts_urls,
    corrections_urls,
    scoring_urls,
    training_urls,
    evaluation_urls,
    sharing_urls,
    phrase_studies_urls,
    keywords_urls,
    cohorts_urls,
    prevalence_urls,
    active_learning_urls,
    charts_urls,
    reports_urls,
    erasure_urls,
    access_report_urls,
    exports_urls,
    imports_urls,
    dashboard_urls,
)
"""Each defines `study_patterns`, a list of pages, and `endpoints`, which maps API prefixes to viewsets."""

study_patterns = []
router = SimpleRouter(use_regex_path=False)
router.register("studies", StudyViewSet, basename="api-study")
for module in FEATURE_URL_MODULES:
    study_patterns += module.study_patterns
    for prefix, viewset in module.endpoints.items():
        router.register(f"studies/<int:study_id>/{prefix}", viewset, basename=f"api-{prefix}")

handler500 = "chartreview.lib.outages.handle_server_error"
urlpatterns = [
    *studies_urls.site_patterns,
    path("studies/<int:study_id>/", include(study_patterns)),
    path("api/", include(router.urls)),
    path("api/schema/", SpectacularAPIView.as_view(), name="api-schema"),
    path("api/docs/", show_api_reference, name="api-reference"),
    path("healthz", check_health, name="health"),
]
