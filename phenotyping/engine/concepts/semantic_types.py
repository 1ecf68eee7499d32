"""The mapping from UMLS semantic types, identified by their TUIs, to semantic groups."""

from collections.abc import Iterable

from phenotyping.engine.concepts.vocabulary import SemanticGroup

# In order of precedence, for a concept that has types in several groups.
_TUIS_BY_GROUP = {
    SemanticGroup.DISORDER: "T019 T020 T037 T046 T047 T048 T049 T050 T190 T191",
    SemanticGroup.SYMPTOM: "T033 T034 T184",
    SemanticGroup.DRUG: "T109 T116 T121 T125 T127 T129 T131 T195 T197 T200 T203",
    SemanticGroup.PROCEDURE: "T058 T059 T060 T061 T063",
    SemanticGroup.ANATOMY: "T017 T018 T021 T022 T023 T024 T025 T026 T029 T030 T031",
    SemanticGroup.SOCIAL: "T053 T054 T055 T056",
}
_GROUP_BY_TUI = {tui: group for group, tuis in _TUIS_BY_GROUP.items() for tui in tuis.split()}


def get_semantic_group(tuis: Iterable[str]) -> SemanticGroup:
    groups = {_GROUP_BY_TUI.get(tui) for tui in tuis}
    return next((group for group in _TUIS_BY_GROUP if group in groups), SemanticGroup.OTHER)
