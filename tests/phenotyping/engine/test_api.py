import subprocess
import sys

import pytest


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "forbidden_modules"),
    [
        ("api", {"torch", "gensim", "sklearn", "scipy", "captum", "django"}),
        ("worker_api", {"gensim", "sklearn", "scipy", "captum", "django"}),
    ],
)
def test_importing_the_api_and_loading_every_estimator_imports_no_unneeded_library(module, forbidden_modules):
    script = f"import sys, phenotyping.engine.{module}; from phenotyping.engine import api; api.list_estimators()"
    loaded_modules = subprocess.check_output([sys.executable, "-c", f"{script}; print(*sys.modules)"], text=True)
    assert not forbidden_modules & set(loaded_modules.split())
