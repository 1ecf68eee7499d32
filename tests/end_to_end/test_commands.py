"""The command line, with no server running."""

import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support import files

ROOT = Path(__file__).parents[2]


def test_a_script_gets_from_files_to_highlights_with_no_server(embedded_installation):
    embedded_installation.import_file("import_notes", files.build_notes_csv(range(80)))
    embedded_installation.import_file("import_labels", files.build_labels_csv(range(60)))
    embedded_installation.run_study_command("train", "--phenotype", "alcohol")
    embedded_installation.import_file("import_notes", files.build_notes_csv([81]))
    assert len(embedded_installation.export_table("predictions")) == 80
    embedded_installation.run_study_command("score")

    flagged = {row["chart_id"] for row in embedded_installation.export_table("predictions") if row["positive"] == "1"}
    assert flagged == {f"n{number}" for number in [*range(80), 81] if files.get_true_labels(number)["Alcohol"]}
    text = next(row["text"] for row in embedded_installation.export_table("notes") if row["note_id"] == "n81")
    top_highlight = max(
        (row for row in embedded_installation.export_table("highlights") if row["note_id"] == "n81"),
        key=lambda row: float(row["weight"]),
    )
    assert set(text[int(top_highlight["start"]) : int(top_highlight["end"])].split()) & set(
        files.EVIDENCE_PHRASES["Alcohol"].split()
    )


def test_a_failure_names_its_cause_without_a_traceback(embedded_installation):
    (embedded_installation.directory / "bad.csv").write_text("note_id,text\n1,fine\n,no id\n")
    for arguments, cause in [
        (["import_notes", "bad.csv", "--study", "Trial"], "Row 3: note_id is empty"),
        (["import_notes", "absent.csv", "--study", "Trial"], "no readable file"),
        (["train", "--study", "Trial"], "no phenotypes to train"),
        (["export", "notes", "--study", "Other"], "no study named “Other”"),
    ]:
        result = embedded_installation.run_command(*arguments)
        assert result.returncode != 0
        assert cause in result.stderr
        assert "Traceback" not in result.stderr


def test_the_wheel_carries_every_template_static_and_data_file(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    wheel_paths = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    assets = [path for directory in ("templates", "static") for path in (ROOT / directory).rglob("*.*")]
    assert {f"chartreview/{path.relative_to(ROOT)}" for path in assets} <= wheel_paths
    assert {str(path.relative_to(ROOT)) for path in (ROOT / "phenotyping").rglob("*.toml")} <= wheel_paths
