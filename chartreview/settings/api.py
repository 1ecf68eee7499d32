"""Settings for Django REST framework and for the OpenAPI schema."""

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "chartreview.studies.accounts.tokens.HashedTokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": [
        "chartreview.lib.api.policies.DepthCheckingJSONParser",
        "rest_framework.parsers.FormParser",
        "rest_framework.parsers.MultiPartParser",
    ],
    "DEFAULT_METADATA_CLASS": None,  # The OpenAPI schema replaces OPTIONS responses.
    "UNICODE_JSON": False,  # Otherwise an error message that quotes a lone surrogate could not be encoded.
    "DEFAULT_PAGINATION_CLASS": "chartreview.lib.api.policies.PrimaryKeyPagination",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "chartreview.lib.api.policies.handle_api_exception",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "ChartReview API",
    "DESCRIPTION": "All that the pages do, with the same roles and blinding. "
    "A script sends the header `Authorization: Token …`. What you try on this page is done for real, in your name."
    "\n\n## Endpoints",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": r"/api(/studies/\{study_id\})?",
    "PARSER_WHITELIST": [
        "chartreview.lib.api.policies.DepthCheckingJSONParser",
        "rest_framework.parsers.MultiPartParser",
    ],
    "ENUM_NAME_OVERRIDES": {
        "ModelKind": "phenotyping.training.serializers.MODEL_KINDS",
        "ReviewDecision": ["confirm", "reject", "withdraw"],
    },
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
}
