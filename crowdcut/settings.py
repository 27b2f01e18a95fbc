"""Settings. Users change them through the environment variables listed in docs/settings.md."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from crowdcut import data_folder
from crowdcut.bucket import bucket_options

env = environ.Env()


def _choice(variable: str, *choices: str) -> str:
    """The first choice is the default."""
    if (value := env.str(variable, "").lower() or choices[0]) not in choices:
        raise ImproperlyConfigured(f"{variable} must be {' or '.join(choices)}, not {value!r}.")
    return value


def _count(variable: str, *, default: int) -> int:
    if not (value := env.str(variable, "") or str(default)).isdecimal():
        raise ImproperlyConfigured(f"{variable} must be a whole number, 0 or more, not {value!r}.")
    return int(value)


PACKAGE_DIR = Path(__file__).resolve().parent
# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent
DATA_DIR = data_folder.prepare(Path(env.str("CROWDCUT_DATA", "") or "crowdcut-data"))

DEBUG = False
# Signs sessions, links and guests' cookies. Machines that share a database and a bucket must also share this.
SECRET_KEY = env.str("CROWDCUT_SECRET_KEY", "")
if not SECRET_KEY and env.str("CROWDCUT_S3_URL", "") and env.str("DATABASE_URL", ""):
    raise ImproperlyConfigured(
        "With DATABASE_URL and CROWDCUT_S3_URL, set CROWDCUT_SECRET_KEY to the same value on every machine. Use the "
        "text of the data folder's file secret-key if there is one, or else the output of `openssl rand -hex 32`."
    )
SECRET_KEY = SECRET_KEY or data_folder.secret_key(DATA_DIR)

# The address at which people reach the site, where that is not this machine's own.
SITE_URL = env.str("CROWDCUT_URL", "").rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("CROWDCUT_ALLOWED_HOSTS", default=[])]
if SITE_URL:
    _site = urlsplit(SITE_URL)
    if _site.scheme not in ("http", "https") or not _site.hostname or _site.path:
        raise ImproperlyConfigured(f"CROWDCUT_URL must look like https://example.org, not {SITE_URL!r}.")
    ALLOWED_HOSTS.append(_site.hostname)
    CSRF_TRUSTED_ORIGINS = [SITE_URL]
    if _site.scheme == "https":
        SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
        SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
        SECURE_SSL_REDIRECT, SECURE_SSL_HOST = True, _site.netloc
        SECURE_REDIRECT_EXEMPT = ["^healthz$", "^metrics$"]  # Probes go around the proxy.
        SECURE_HSTS_SECONDS = 365 * 24 * 3600
        # HSTS for subdomains, and preloading, would bind other sites of the same domain.
        SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

CROWDCUT_APPS = [
    "crowdcut",
    "credo",
    "veritas",
    "studio",
    "mlrun",
    "aggregate",
    "community",
    "annotate",
    "people",
    "jobs",
]
INSTALLED_APPS = [
    *CROWDCUT_APPS,
    "allauth",
    "allauth.account",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]

MIDDLEWARE = [
    "crowdcut.middleware.ObserveRequests",
    "django.middleware.security.SecurityMiddleware",
    "crowdcut.middleware.CompressStaticFiles",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
]

ROOT_URLCONF = "crowdcut.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
WHITENOISE_USE_FINDERS = True

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:", "blob:"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
        "object-src": ["'none'"],
    }
}

_database: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / data_folder.DATABASE}
if env.str("DATABASE_URL", ""):
    _database = env.db_url("DATABASE_URL")
if _database.get("ENGINE") == "django.db.backends.sqlite3":
    _database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": (
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA cache_size=-16000; "
            # A grid changes pages all over a large project, and so do the next few. A longer log writes each back once.
            "PRAGMA wal_autocheckpoint=8000; "
            f"PRAGMA journal_size_limit={64 * 2**20}"  # The log grows during a backup, and would never shrink.
        ),
    }
elif _database.get("ENGINE") == "django.db.backends.postgresql":
    _database["CONN_HEALTH_CHECKS"] = True
    # Left to TCP's defaults, a machine that vanishes would be waited for, and keep its locks, for two hours.
    _liveness = {"keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 3}
    _database["OPTIONS"] = {
        "connect_timeout": 5,
        **_liveness,
        "tcp_user_timeout": 30_000,
        "options": " ".join(f"-c tcp_{name}={value}" for name, value in _liveness.items()),
        **_database.get("OPTIONS", {}),
    }
else:
    raise ImproperlyConfigured("DATABASE_URL must look like postgres://user:password@host/name.")
DATABASES = {"default": {**_database, "CONN_MAX_AGE": None}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

STORAGES: dict[str, dict[str, Any]] = {
    "default": {"BACKEND": "files.storage.LocalStorage", "OPTIONS": {"location": DATA_DIR / "files"}},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if env.str("CROWDCUT_S3_URL", ""):
    STORAGES["default"] = {"BACKEND": "files.s3.S3Storage", "OPTIONS": bucket_options(env.ENVIRON)}
FILE_UPLOAD_HANDLERS = [
    "files.uploads.UploadLimits",
    "django.core.files.uploadhandler.MemoryFileUploadHandler",
    "django.core.files.uploadhandler.TemporaryFileUploadHandler",
]
DATA_UPLOAD_MAX_NUMBER_FILES = None  # UploadLimits counts them, and says what to do.

CROWDCUT_CELERY_APP = "crowdcut.celery.app"  # Loaded on first use, since most commands need no broker.
CELERY_BROKER_URL = env.str("REDIS_URL", "") or "filesystem://"
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any] = {"max_retries": 0, "socket_connect_timeout": 2, "socket_timeout": 2}
if CELERY_BROKER_URL == "filesystem://":
    CELERY_BROKER_TRANSPORT = "jobs.broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        **dict.fromkeys(["data_folder_in", "data_folder_out", "control_folder"], str(DATA_DIR / "broker")),
        "polling_interval": 0.05,
    }
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_IMPORTS = ["jobs.inputs", "crowdcut.job_logs"]
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1

AUTH_USER_MODEL = "people.User"
AUTHENTICATION_BACKENDS = ["people.sessions.AuthenticationBackend"]
SESSION_ENGINE = "people.sessions"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "home"
SESSION_COOKIE_AGE = 90 * 24 * 3600
ACCOUNT_ADAPTER = "people.adapter.AccountAdapter"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_SIGNUP_FIELDS = ["username*", "email", "password1*"]
ACCOUNT_LOGIN_METHODS = {"username", "email"}
ACCOUNT_LOGIN_ON_PASSWORD_RESET = True
# Addresses are not verified, so accounts may share one: typing somebody's address neither blocks nor reveals them.
ACCOUNT_PREVENT_ENUMERATION = "strict"
ACCOUNT_FORMS = {
    "login": "people.forms.SignInForm",
    "change_password": "people.forms.ChangePasswordForm",
    "set_password": "people.forms.SetPasswordForm",
    "reset_password_from_key": "people.forms.NewPasswordForm",
}
ACCOUNT_RATE_LIMITS = False  # people/limits.py counts in the database instead.
CROWDCUT_NEWCOMERS_PER_HOUR = _count("CROWDCUT_NEWCOMERS_PER_HOUR", default=120)
CROWDCUT_ANSWERS_PER_SECOND = _count("CROWDCUT_ANSWERS_PER_SECOND", default=5)
ALLAUTH_TRUSTED_PROXY_COUNT = _count("CROWDCUT_PROXIES", default=int(SITE_URL.startswith("https:")))

CROWDCUT_SENDS_MAIL = bool(env.str("EMAIL_URL", ""))
if CROWDCUT_SENDS_MAIL:
    globals().update(env.email_url("EMAIL_URL"))
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL = env.str("CROWDCUT_FROM_EMAIL", "") or f"crowdcut@{urlsplit(SITE_URL).hostname or 'localhost'}"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "people.authentication.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["crowdcut.api_parser.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "crowdcut.api_schema.AutoSchema",
    "EXCEPTION_HANDLER": "crowdcut.api_errors.handle_exception",
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Crowdcut",
    "VERSION": "1",
    "DESCRIPTION": "Send `Authorization: Token KEY`, or sign in to the site. Lists come in pages: follow `next`.",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "COMPONENT_SPLIT_REQUEST": True,
    # Each field lists its own choices, so that two fields called `status` need no names of their own for them.
    "POSTPROCESSING_HOOKS": [],
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
}

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English")]
TIME_ZONE = "UTC"

_log_level = _choice("CROWDCUT_LOG_LEVEL", "warning", "info").upper()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"text": {"()": "crowdcut.logs.TextFormatter"}, "json": {"()": "crowdcut.logs.JsonFormatter"}},
    "handlers": {
        "console": {"class": "logging.StreamHandler", "formatter": _choice("CROWDCUT_LOG_FORMAT", "text", "json")}
    },
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        **{app: {"level": _log_level} for app in CROWDCUT_APPS},
        "django": {"level": "ERROR"},
        "kombu.connection": {"level": "ERROR"},
    },
}

CROWDCUT_PRESETS = {"muon": "veritas.preset.MUON", "credo": "credo.preset.CREDO"}
CROWDCUT_RECIPES = {
    "compact": "mlrun.core.compact.Compact",
    "compact-best": "mlrun.core.compact.CompactBest",
    "credo-base": "credo.core.network_recipes.CredoBase",
    "credo-small": "credo.core.network_recipes.CredoSmall",
    "vgg16": "veritas.core.vgg16.Vgg16",
    "ellipse": "credo.core.baselines.Ellipse",
    "knn": "credo.core.baselines.NearestNeighbours",
    "forest": "credo.core.baselines.Forest",
    "vegas": "veritas.core.recipes.Vegas",
    "hough": "veritas.core.recipes.Hough",
}
# Methods of `make_labels` that later packages provide, and the recipes that can label without a training.
CROWDCUT_LABELLERS = {"from_run": "mlrun.labelling.ByRun", "algorithm": "mlrun.labelling.ByAlgorithm"}
CROWDCUT_ALGORITHMS = dict.fromkeys(["vegas", "hough"], "veritas.events.labelling.label_by_algorithm")
# What recipes can read in place of pixels: how to read it for a list of images, and how to filter those that have it.
CROWDCUT_READERS = {
    "charges": {"read": "veritas.events.reading.read_charges", "filter": "veritas.events.reading.with_charges"},
}
# Functions that give a project the staff tabs of an experiment, as {URL name: label}.
CROWDCUT_TABS = ["credo.tabs.tabs", "veritas.tabs.tabs"]
# Functions that give the public page of a project further links, as [(label, URL)].
CROWDCUT_PROJECT_LINKS = ["credo.hunters.links.project_links"]
CROWDCUT_GUIDES = {"muon": "veritas.guide.MUON", "credo": "credo.guide.CREDO"}
# The columns that hold storage keys, in tables that have a `project`. Deleting a project removes these files.
CROWDCUT_STORED_FILES = {
    "annotate.Image": "file",
    "mlrun.Run": "model_file",
    "mlrun.Loop": "model_file",
    "mlrun.Trial": "model_file",
    "credo.PhoneModel": "file",
}
# The packages whose functions a job may name.
CROWDCUT_JOB_PACKAGES = CROWDCUT_APPS
# Functions that look for new work, and the seconds between their calls: see jobs/periodic.py.
CROWDCUT_PERIODIC = {
    "aggregate.refitting.queue_refits": 15,
    "mlrun.loop.rounds.find_work": 20,
    "credo.trigger.work.find_work": 5,
    "people.limits.forget_counts": 600,
    "people.sessions.forget_sessions": 3600,
    "annotate.bursts.forget_networks": 600,
}
