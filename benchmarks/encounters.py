"""Times a study of whole encounters on PostgreSQL, 67 notes each, and prints JSON.

    python -m benchmarks.encounters [--labelled 500] [--new 1000]

It trains ten phenotypes on the labelled encounters, twice, and then imports and scores the new ones.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.data import PHENOTYPE_NAMES, compile_product, write_table
from benchmarks.usage import measure_command
from phenotyping.demo.synthetic.summaries import generate_summaries
from tests.support.installation import Installation
from tests.support.servers import start_postgres

NOTES_PER_ENCOUNTER = 67  # four million notes in 60,000 encounters
SUMMARIES = list(generate_summaries(1000))
NEGATIVE_SUMMARIES = [summary for summary in SUMMARIES if not summary.evidence]


def generate_note_rows(encounters: range) -> Iterator[list[str]]:
    """One note decides an encounter's labels, and the others show no phenotype."""
    for encounter in encounters:
        others = [
            NEGATIVE_SUMMARIES[(encounter + index) % len(NEGATIVE_SUMMARIES)]
            for index in range(NOTES_PER_ENCOUNTER - 1)
        ]
        for number, note in enumerate([*others, SUMMARIES[encounter % len(SUMMARIES)]]):
            yield [f"n{encounter}-{number}", f"e{encounter}", f"p{encounter}", f"{note.text}\nStay {encounter}."]


def measure_commands(installation: Installation, labelled: range, new: range) -> Iterator[tuple[str, dict[str, int]]]:
    def time_command(name: str, *arguments: object) -> tuple[str, dict[str, int]]:
        usage = measure_command(*arguments, "--study=Trial", environment=installation.environment)
        return name, {key: round(value) for key, value in usage._asdict().items()}

    def write_notes(encounters: range) -> Path:
        return write_table(path, ["note_id", "encounter_id", "patient_id", "text"], generate_note_rows(encounters))

    path = installation.directory / "input.csv"
    installation.run_study_command("import_notes", write_notes(labelled), "--unit=encounter")
    rows = (
        [f"e{index}", *(int(name in SUMMARIES[index % len(SUMMARIES)].evidence) for name in PHENOTYPE_NAMES)]
        for index in labelled
    )
    installation.run_study_command("import_labels", write_table(path, ["encounter_id", *PHENOTYPE_NAMES], rows))
    yield time_command("first_train", "train")
    yield time_command("retrain", "train")
    yield time_command("import_new", "import_notes", write_notes(new))
    yield time_command("score_new", "score")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--labelled", type=int, default=500)
    parser.add_argument("--new", type=int, default=1000)
    options = parser.parse_args()
    compile_product()
    with tempfile.TemporaryDirectory() as directory, start_postgres() as url:
        labelled = range(options.labelled)
        new = range(options.labelled, options.labelled + options.new)
        results = dict(measure_commands(Installation(Path(directory), DATABASE_URL=url), labelled, new))
    print(json.dumps(vars(options) | results, indent=2))


if __name__ == "__main__":
    main()
