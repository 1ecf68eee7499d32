"""Times `import_notes` on synthetic notes of 2,000 words, with its peak memory, and prints JSON.

python -m benchmarks.imports [--notes 10000] [--copies 1]
"""

import argparse
import csv
import json
import os
import tempfile
from pathlib import Path

from benchmarks.data import compile_product, write_notes, write_table
from benchmarks.usage import measure_command
from tests.support.installation import Installation


def write_copies(source: Path, path: Path, copies: int) -> Path:
    """Repeat the rows of `source` with distinct ids and texts, which is faster than generating more."""
    with source.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    return write_table(path, header, ([f"{copy} {cell}" for cell in row] for copy in range(copies) for row in rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--notes", type=int, default=10_000)
    parser.add_argument("--copies", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        path = write_copies(
            write_notes(Path(directory, "once.csv"), options.notes), Path(directory, "notes.csv"), options.copies
        )
        installation = Installation(Path(directory))
        installation.create_api_session()  # Creates the study, which is not part of an import.
        compile_product()
        os.sync()  # Otherwise the import would wait until the new file is written to disk.
        usage = measure_command("import_notes", path, "--study=Trial", environment=installation.environment)
        count = options.notes * options.copies
        size = path.stat().st_size // 10**6
    rate = round(count / usage.seconds)
    print(json.dumps({"notes": count, "file_mb": size, "notes_per_s": rate, "peak_mb": round(usage.peak_mb)}))


if __name__ == "__main__":
    main()
