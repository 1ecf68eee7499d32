"""Settings for authentication, HTTPS, security headers, middleware and logging."""

from django.utils.csp import CSP

from chartreview.lib.data_directory import get_or_create_secret_key
from chartreview.settings.environment import BEHIND_TLS_PROXY, HOME, HTTPS, env
from chartreview.settings.oidc import OIDCProvider

SECRET_KEY = env.str("CHARTREVIEW_SECRET_KEY", "") or get_or_create_secret_key(HOME)
LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS = [*LOOPBACK_HOSTS, *env.list("CHARTREVIEW_HOSTS", default=[])]

SESSION_COOKIE_SECURE = HTTPS
CSRF_COOKIE_SECURE = HTTPS
SECURE_SSL_REDIRECT = HTTPS
SECURE_HSTS_SECONDS = env.int("CHARTREVIEW_HSTS_SECONDS", 365 * 24 * 3600) if HTTPS else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = HTTPS
SECURE_HSTS_PRELOAD = HTTPS
SECURE_REDIRECT_EXEMPT = ["^healthz$"]
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if BEHIND_TLS_PROXY else None

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "chartreview.lib.web.middleware.disable_response_caching",
    "chartreview.lib.web.middleware.PrimaryKeyRangeMiddleware",
    "chartreview.studies.idempotency.IdempotentFormMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "chartreview.studies.accounts.sessions.session_timeout_middleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "chartreview.studies.accounts.reauthentication.redirect_interrupted_forms",
]
CSRF_FAILURE_VIEW = "chartreview.studies.accounts.views.sign_in.handle_csrf_failure"

AUTH_USER_MODEL = "studies.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
OIDC = OIDCProvider.from_environment()
LOGIN_URL = "sign-in"
LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "studies"
SESSION_COOKIE_NAME = "chartreview"
SESSION_COOKIE_AGE = 12 * 3600
SESSION_EXPIRE_AT_BROWSER_CLOSE = True
IDLE_SECONDS: float = env.float("CHARTREVIEW_IDLE_MINUTES", 15) * 60
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
SECURE_CSP = {
    "default-src": [CSP.SELF],
    "base-uri": [CSP.NONE],
    "object-src": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"redacting": {"()": "chartreview.lib.logs.RedactingFormatter"}},
    "handlers": {"stderr": {"class": "chartreview.lib.logs.RedactingHandler", "formatter": "redacting"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "gensim": {"level": "ERROR"},
    },
}
