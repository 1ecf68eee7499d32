"""Synthetic patients, each with a consistent set of problems."""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from random import Random

from phenotyping.demo.synthetic.conditions import CONDITIONS
from phenotyping.demo.synthetic.text_templates import draw_facts, load_phrases, render_template

STUDY_START_DATE = datetime.date(2018, 1, 1)
_COMORBIDITY_RATE_FACTOR = 1.8
_BORDERLINE_RATE = 0.04
_NEAR_MISS_RATE = 0.3


@dataclass(frozen=True)
class Problem:
    """A diagnosis, a near miss of one, or a reason for admission. The fields are the keys in `phrases/`."""

    condition: str = ""  # The condition for which its bracketed phrases are evidence
    borderline: bool = False
    sex: str = "FM"
    ages: Sequence[int] = (0, 120)
    tags: Sequence[str] = ()
    avoids: Sequence[str] = ()  # The tags of the problems that contradict it
    needs: str = ""  # The tag of the chronic problem that causes this admission
    facts: Mapping[str, str] = field(default_factory=dict)  # Drawn once, so that all sections agree

    # The templates that it contributes to each section of a note
    title: str = ""
    service: str = "{Medicine|General Medicine|Hospital Medicine}"
    complaint: str = ""
    hpi: str = ""
    history: str = ""
    social: Mapping[str, str] = field(default_factory=dict)
    family: str = ""
    exam: Mapping[str, str] = field(default_factory=dict)
    labs: Mapping[str, Sequence[float]] = field(default_factory=dict)  # The values on admission and at discharge
    results: str = ""
    course: str = ""
    meds: Sequence[str] = ()
    follow_up: str = ""


@cache
def load_problems(file_stem: str, category: str, condition_name: str = "") -> tuple[Problem, ...]:
    table = load_phrases(file_stem)[condition_name] if condition_name else load_phrases(file_stem)
    return tuple(Problem(condition_name, borderline=category == "borderline", **entry) for entry in table[category])


@dataclass
class SyntheticPatient:
    sex: str
    birth_date: datetime.date
    facts: dict[str, str]
    problems: list[Problem] = field(default_factory=list)
    past_admission_reasons: list[Problem] = field(default_factory=list)

    def get_age(self, date: datetime.date) -> int:
        is_before_birthday = (date.month, date.day) < (self.birth_date.month, self.birth_date.day)
        return date.year - self.birth_date.year - is_before_birthday

    def filter_compatible(self, candidates: Iterable[Problem]) -> list[Problem]:
        """Return the `candidates` that are consistent with the patient's sex, age and problems."""
        age = self.get_age(STUDY_START_DATE)
        tags = {tag for problem in self.problems for tag in problem.tags}
        avoided_tags = {tag for problem in self.problems for tag in problem.avoids}
        return [
            candidate
            for candidate in candidates
            if self.sex in candidate.sex
            and candidate.ages[0] <= age <= candidate.ages[1]
            and (not candidate.needs or candidate.needs in tags)
            and tags.isdisjoint(candidate.avoids)
            and avoided_tags.isdisjoint(candidate.tags)
        ]

    def add_random_problem(self, rng: Random, candidates: Iterable[Problem]) -> None:
        """Add one of `candidates`, if any is compatible."""
        if compatible := self.filter_compatible(candidates):
            problem = rng.choice(compatible)
            draw_facts(rng, problem.facts, self.facts)
            medications = [render_template(rng, template, self.facts) for template in problem.meds]
            self.problems.append(replace(problem, meds=medications))


def generate_patient(rng: Random) -> SyntheticPatient:
    note_phrases = load_phrases("note")
    sex = rng.choice("FM")
    age_years = rng.triangular(20, 90, 64)
    birth_date = STUDY_START_DATE - datetime.timedelta(days=round(365.25 * age_years))
    patient = SyntheticPatient(sex, birth_date, facts=dict(note_phrases["pronouns"][sex]))
    draw_facts(rng, note_phrases["patient"], patient.facts)

    present_conditions: set[str] = set()
    for condition in CONDITIONS:
        category = _draw_category(rng, condition.name, present_conditions)
        if category:
            patient.add_random_problem(rng, load_problems("conditions", category, condition.name))
        if category == "present":
            present_conditions.add(condition.name)
    for problem in rng.sample(load_problems("background", "chronic"), rng.randint(2, 5)):
        patient.add_random_problem(rng, [problem])
    return patient


def _draw_category(rng: Random, condition_name: str, present_conditions: set[str]) -> str:
    """Return how the notes mention the condition: "present", "borderline", "near_miss", or "" for not at all."""
    settings = load_phrases("conditions")[condition_name]
    present_rate = settings["rate"]
    if not present_conditions.isdisjoint(settings.get("likelier_with", ())):
        present_rate *= _COMORBIDITY_RATE_FACTOR
    absent_rate = 1 - _BORDERLINE_RATE - _NEAR_MISS_RATE - present_rate
    rates = (present_rate, _BORDERLINE_RATE, _NEAR_MISS_RATE, absent_rate)
    return rng.choices(("present", "borderline", "near_miss", ""), rates)[0]
