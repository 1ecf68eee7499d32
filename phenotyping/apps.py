"""The configuration of the `phenotyping` app."""

from importlib import import_module
from pathlib import Path

from django.apps import AppConfig


class PhenotypingConfig(AppConfig):
    name = "phenotyping"

    def ready(self) -> None:
        """Import each feature's `jobs` and `receivers` modules, which register its job kinds and signal receivers."""
        for module_name in ("jobs", "receivers"):
            for module_path in sorted(Path(self.path).glob(f"*/{module_name}.py")):
                import_module(f"{self.name}.{module_path.parent.name}.{module_name}")
