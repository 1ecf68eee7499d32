import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

from benchmarks import everything
from benchmarks.data import compile_product
from benchmarks.everything import report
from benchmarks.everything.results import PARTS, read_results
from tests.support.servers import start_postgres

DATABASES = ("sqlite", "postgresql")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.everything", description=everything.__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=[1000, 10_000, 100_000], help="none only reports")
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=DATABASES)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--only", default="", metavar="REGEX", help="time only the names that match")
    parser.add_argument(
        "--limit", type=float, metavar="SECONDS", help="skip what would take longer, as estimated from a smaller size"
    )
    parser.add_argument("--directory", type=Path, help="keeps the results and the base study, for further runs")
    parser.add_argument("--worst", type=int, default=25, metavar="N", help="how many of each part to print")
    return parser.parse_args()


def run_stage(stage: str, directory: Path, database: str, *arguments: object) -> None:
    """Run the `main` of the module `stage` in a new process, since Django is set up for one database."""
    data_directory = directory / "home"
    shutil.rmtree(data_directory, ignore_errors=True)
    with start_postgres() if database == "postgresql" else nullcontext("") as url:
        environment = {"CHARTREVIEW_HOME": str(data_directory), "DATABASE_URL": url, "REDIS_URL": ""}
        environment["DJANGO_SETTINGS_MODULE"] = "chartreview.settings"
        code = f"import django; django.setup(); from benchmarks.everything.{stage} import main; main{arguments!r}"
        subprocess.run([sys.executable, "-c", code], env=os.environ | environment, check=True)


def main() -> None:
    options = parse_options()
    directory = (options.directory or Path(tempfile.mkdtemp(prefix="chartreview-benchmark-"))).resolve()
    directory.mkdir(parents=True, exist_ok=True)
    compile_product()
    try:
        if options.sizes and not (directory / "base.backup").exists():
            run_stage("base_study", directory, "sqlite", str(directory))
        for size in sorted(options.sizes):
            for database in options.databases:
                run_stage(
                    "trial", directory, database, str(directory), size, options.parts, options.only, options.limit
                )
    finally:
        shutil.rmtree(directory / "home", ignore_errors=True)
        results = read_results(directory)
        print(report.format_report(results, options.worst), f"All results are in {directory}/results.jsonl.", sep="\n")
    if failed := sum(bool(result.failure) for result in results):
        sys.exit(f"{failed} could not be timed.")


main()
