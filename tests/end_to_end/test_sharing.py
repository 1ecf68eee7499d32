import pytest

from tests.support import files, studies
from tests.support.installation import Installation


def test_a_second_installation_gives_the_same_probabilities_on_unseen_charts(embedded_installation, tmp_path_factory):
    receiver = Installation(tmp_path_factory.mktemp("second"))
    embedded_installation.import_file("import_notes", files.build_notes_csv(range(80)))
    embedded_installation.import_file("import_labels", files.build_labels_csv(range(60)))
    receiver.import_file("import_notes", files.build_notes_csv(range(60, 80)))
    for installation in (embedded_installation, receiver):
        installation.import_file("import_vocabulary", studies.VOCABULARY_CSV)
    embedded_installation.run_study_command("train", "--input", "concepts", "--phenotype", "Alcohol")
    embedded_installation.run_study_command("export_model", "shared.chartreview", "--phenotype", "Alcohol")
    receiver.run_study_command("import_model", embedded_installation.directory / "shared.chartreview")

    expected, actual = (
        {row["chart_id"]: float(row["probability"]) for row in installation.export_table("predictions")}
        for installation in (embedded_installation, receiver)
    )
    assert actual == pytest.approx({f"n{number}": expected[f"n{number}"] for number in range(60, 80)}, abs=1e-9)
    assert max(actual.values()) > 0.5 > min(actual.values())
    assert {row["validated"] for row in receiver.export_table("predictions")} == {"0"}
