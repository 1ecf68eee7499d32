"""Settings for the database, the message broker, and the number of processes and threads."""

import os
from typing import Any

from chartreview.lib.data_directory import create_private_file
from chartreview.settings.environment import HOME, env

_database: dict[str, Any]
if env.str("DATABASE_URL", ""):
    _database = env.db_url("DATABASE_URL")
else:
    _database = {"ENGINE": "django.db.backends.sqlite3", "NAME": create_private_file(HOME / "chartreview.sqlite3")}
_is_sqlite = _database["ENGINE"].endswith("sqlite3")
if _is_sqlite:
    _database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",  # In other modes, concurrent writers fail with "database is locked".
        "timeout": 60,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON; "
        "PRAGMA cache_size=-32000; PRAGMA journal_size_limit=64000000",
    }
else:
    _database["OPTIONS"] = {"connect_timeout": 5} | _database.get("OPTIONS", {})
DATABASES: dict[str, dict[str, Any]] = {"default": _database | {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

EMBEDDED_BROKER = None if env.str("REDIS_URL", "") else HOME / "broker.sqlite3"
CELERY_BROKER_URL = f"sqla+sqlite:///{EMBEDDED_BROKER}" if EMBEDDED_BROKER else env.str("REDIS_URL")
# The prefix separates the queue and its unacknowledged messages from those of other Celery applications on this Redis.
_redis_options = {"socket_connect_timeout": 1, "socket_timeout": 5, "global_keyprefix": "chartreview:"}
CELERY_BROKER_TRANSPORT_OPTIONS = {} if EMBEDDED_BROKER else _redis_options
# Without options, kombu accepts any certificate. A URL's own `ssl_` parameters replace these, and verify by default.
if CELERY_BROKER_URL.lower().startswith("rediss://"):
    CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": "required", "ssl_check_hostname": True}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False  # The reconciler resends lost messages.
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1

JOB_LEASE_SECONDS = env.float("CHARTREVIEW_JOB_LEASE_SECONDS", 20)
WORKER_NICENESS = env.int("CHARTREVIEW_WORKER_NICENESS", 10)
WEB_THREADS = env.int("CHARTREVIEW_WEB_THREADS", 8)
# A web process uses one CPU. More processes gain little on SQLite, which allows one writer at a time.
_default_process_count = min(os.process_cpu_count() or 1, 4) if os.name == "posix" and not _is_sqlite else 1
WEB_PROCESSES = env.int("CHARTREVIEW_WEB_PROCESSES", _default_process_count)
