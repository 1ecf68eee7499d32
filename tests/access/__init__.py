"""The roles that may open each URL, with one module for each group of features. An unlisted URL fails the tests.

A module may define:
- ROLES_BY_URL_NAMES: pairs of a set of roles and a string of URL names.
- ADMIN_WRITES: for a URL name, the HTTP method that only admins may use although other roles may read the URL.
- BLINDING_EXEMPT_URLS: for a URL name, the reason why the blinding test skips it.
- create_objects(study, chart): creates the objects that its URLs need, and returns their primary keys by name.
"""

import pkgutil
from importlib import import_module

FEATURE_MODULES = [import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]

ALLOWED_ROLES = {
    name: roles
    for module in FEATURE_MODULES
    for roles, names in getattr(module, "ROLES_BY_URL_NAMES", ())
    for name in names.split()
}
ADMIN_WRITES = {
    name: method for module in FEATURE_MODULES for name, method in getattr(module, "ADMIN_WRITES", {}).items()
}
BLINDING_EXEMPT_URLS = {name for module in FEATURE_MODULES for name in getattr(module, "BLINDING_EXEMPT_URLS", ())}


def create_url_objects(study, chart):
    url_arguments = {}
    for module in FEATURE_MODULES:
        if hasattr(module, "create_objects"):
            url_arguments |= module.create_objects(study, chart)
    return url_arguments
