"""The discharge summary of one admission of a synthetic patient.

All methods draw from one random generator, so changing the order of their calls changes every note of a seed.
"""

import datetime
from collections import ChainMap
from collections.abc import Iterable
from dataclasses import replace
from random import Random

from phenotyping.demo.synthetic.patients import Problem, SyntheticPatient, load_problems
from phenotyping.demo.synthetic.text_templates import (
    capitalize_text,
    draw_facts,
    load_phrases,
    mark_evidence,
    render_template,
)

_EXACERBATION_WEIGHT = 4  # Relative to a reason for admission that needs no chronic problem
_BRIEF_MENTION_RATE = 0.12
_SECONDARY_DIAGNOSIS_RATE = 0.6
_EVENTS_PER_DAY = 8
_WORD_COUNT_TOLERANCE = 50


class Admission:
    """One hospital stay. With a `word_count`, daily entries lengthen its note to about that many words."""

    def __init__(
        self, rng: Random, patient: SyntheticPatient, admission_date: datetime.date, word_count: int | None
    ) -> None:
        self.rng = rng
        self.patient = patient
        self.word_count = word_count
        self.phrases = load_phrases("note")
        self.admission_date = admission_date
        self.discharge_date = admission_date + datetime.timedelta(days=rng.randint(4, 8))
        self.style = rng.choice(self.phrases["style"])
        self.reason = _choose_reason(rng, patient)
        self.chronic_problems = [self._choose_documentation(problem) for problem in patient.problems]
        rng.shuffle(self.chronic_problems)
        incidental_count = 5 if word_count else rng.randint(0, 2)
        incidental_problems = rng.sample(load_problems("background", "incidental"), incidental_count)
        # The reason for admission comes last, so that its findings override those of the other problems.
        self.problems = [*self.chronic_problems, *incidental_problems, self.reason]
        self.facts = patient.facts | {"age": str(patient.get_age(admission_date))}
        draw_facts(rng, self.phrases["admission"] | dict(self.reason.facts), self.facts)

    def render_note(self, note_id: str) -> str:
        """Return the note's text, with evidence markers."""
        home_medications = self._render_home_medications()
        new_medications = [f"{self._render_text(template, self.reason)} (new)" for template in self.reason.meds]
        sections = {
            "complaint": self._render_text(self.reason.complaint, self.reason),
            "hpi": self._render_present_illness(),
            "history": self._format_list(self._render_problems("history")) or "None.",
            "social": " ".join(self._render_findings("social").values()),
            "family": " ".join(self._render_problems("family")) or self._render_stock_phrase("family"),
            "home_meds": self._format_list(home_medications) or "None.",
            "exam": "\n".join(f"{system}: {finding}" for system, finding in self._render_findings("exam").items()),
            "results": "\n\n".join([self._render_lab_table(), *reversed(self._render_problems("results"))]),
            "course": self._render_hospital_course(),
            "days": "",
            "diagnoses": self._render_diagnoses(),
            "meds": self._format_list(new_medications + home_medications) or "None.",
            "disposition": self._render_stock_phrase("disposition"),
            "follow_up": self._format_list(
                [self._render_stock_phrase("follow_up"), *reversed(self._render_problems("follow_up"))]
            ),
        }
        headings = self.style["headings"]
        if self.word_count:
            current_word_count = sum(len(f"{heading} {sections[key]}".split()) for key, heading in headings.items())
            sections["days"] = self._render_daily_entries(self.word_count - current_word_count)
        body = [f"{heading}:\n{sections[key]}" for key, heading in headings.items() if sections[key]]
        return "\n\n".join([self._render_header(note_id), *body]) + "\n"

    def _choose_documentation(self, problem: Problem) -> Problem:
        """Return `problem`, or occasionally only its line of history if it is unrelated to the admission."""
        is_unrelated = self.reason.needs not in problem.tags
        if problem.condition and problem.history and is_unrelated and self.rng.random() < _BRIEF_MENTION_RATE:
            # The social findings stay as blanks, or a default such as "never smoked" would contradict the history.
            return Problem(problem.condition, history=problem.history, social=dict.fromkeys(problem.social, ""))
        return problem

    def _render_text(self, template: str, problem: Problem | None = None, *, capitalize: bool = True) -> str:
        text = render_template(self.rng, template, self.facts).strip()
        if problem and problem.condition:
            text = mark_evidence(text, problem.condition)
        return capitalize_text(text) if capitalize else text

    def _render_stock_phrase(self, name: str) -> str:
        return self._render_text(self.phrases["stock"][name])

    def _render_problems(self, section: str) -> list[str]:
        """Return the text that each problem contributes to `section`."""
        problems = [problem for problem in self.problems if getattr(problem, section)]
        return [self._render_text(getattr(problem, section), problem) for problem in problems]

    def _format_list(self, items: Iterable[str]) -> str:
        return "\n".join(self.style["bullet"].format(number) + item for number, item in enumerate(items, 1))

    def _render_home_medications(self) -> list[str]:
        """Return one line per drug, even if several problems call for it."""
        line_by_drug = {}
        for problem in self.chronic_problems:
            for template in problem.meds:
                line = self._render_text(template, problem)
                line_by_drug[line.split()[0]] = line
        return list(line_by_drug.values())

    def _render_findings(self, section: str) -> dict[str, str]:
        """Return the finding for each topic of `section`: a problem's, or else the normal one."""
        sources = {topic: (template, Problem()) for topic, template in self.phrases[section].items()}
        for problem in self.problems:
            sources |= {topic: (template, problem) for topic, template in getattr(problem, section).items()}
        return {
            topic: self._render_text(template, problem) for topic, (template, problem) in sources.items() if template
        }

    def _render_header(self, note_id: str) -> str:
        self.facts |= {
            "id": note_id,
            "service": self._render_text(self.reason.service),
            "admitted": self.admission_date.strftime(self.style["dates"]),
            "discharged": self.discharge_date.strftime(self.style["dates"]),
        }
        return f"{self._render_stock_phrase('banner')}\n\n{self._render_text(self.style['header'])}"

    def _list_active_problems(self) -> list[Problem]:
        return [problem for problem in self.chronic_problems if problem.history and problem.course]

    def _render_present_illness(self) -> str:
        histories = [
            self._render_text(problem.history, problem, capitalize=False) for problem in self._list_active_problems()
        ]
        opening = self._render_stock_phrase("opening")
        if histories:
            connective = self._render_text("{with|with a history of|with h/o|with PMH of}", capitalize=False)
            opening += f" {connective} {_join_with_and(histories[:3])}"
        presentation = f"{opening} who {self._render_text(self.reason.hpi, self.reason, capitalize=False)}"
        background = [self._render_text(problem.hpi, problem) for problem in self.chronic_problems if problem.hpi]
        if self.patient.past_admission_reasons:
            background.append(self._render_stock_phrase("readmission"))
        background.append(self._render_stock_phrase("review"))
        return f"{presentation}\n\n{' '.join(background)}"

    def _render_lab_table(self) -> str:
        abnormal_values = ChainMap(*(dict(problem.labs) for problem in reversed(self.problems)))
        rows = [("Test", "Admission", "Discharge", "Reference")]
        for name, (low, high, decimal_count, unit) in self.phrases["labs"].items():
            normal_value = self.rng.uniform(low, high)
            cells = []
            for value in abnormal_values.get(name, (normal_value, normal_value)):
                noise = self.rng.uniform(-1, 1) * min((high - low) / 6, value / 10)
                cells.append(f"{value + noise:.{decimal_count}f}")
            admission_cell, discharge_cell = cells
            rows.append((name, admission_cell, discharge_cell, f"{low}-{high} {unit}"))
        return "\n".join("{:<12}{:>10}{:>11}   {}".format(*row) for row in rows)

    def _render_hospital_course(self) -> str:
        problems = [problem for problem in [self.reason, *self.problems[:-1]] if problem.course]
        paragraphs = []
        for number, problem in enumerate(problems, 1):
            title = self._render_text(problem.title, problem)
            text = self._render_text(problem.course, problem)
            paragraphs.append(self.style["problem"].format(n=number, title=title, text=text))
        return "\n\n".join(paragraphs)

    def _render_diagnoses(self) -> str:
        secondary = [
            problem for problem in self._list_active_problems() if self.rng.random() < _SECONDARY_DIAGNOSIS_RATE
        ]
        diagnoses = [self._render_text(self.reason.title, self.reason)]
        diagnoses += [self._render_text(problem.history, problem) for problem in secondary]
        return self._format_list(diagnoses)

    def _render_daily_entries(self, word_count: int) -> str:
        """Return about `word_count` words of daily entries, and postpone the discharge to the last of their days."""
        events = self.phrases["stock"]["day"]
        entries: list[str] = []
        while word_count > _WORD_COUNT_TOLERANCE:
            indices = sorted(self.rng.sample(range(len(events)), _EVENTS_PER_DAY))
            entry = f"Day {len(entries) + 1}. " + " ".join(self._render_text(events[index]) for index in indices)
            entries.append(entry)
            word_count -= len(entry.split())
        self.discharge_date = max(self.discharge_date, self.admission_date + datetime.timedelta(days=len(entries)))
        return "\n\n".join(entries)


def _choose_reason(rng: Random, patient: SyntheticPatient) -> Problem:
    """Draw a reason for admission. Only an exacerbation of a chronic problem can recur, unlike a cholecystectomy."""
    past_titles = {reason.title for reason in patient.past_admission_reasons}
    compatible = patient.filter_compatible(load_problems("admissions", "reason"))
    candidates = [reason for reason in compatible if reason.needs or reason.title not in past_titles]
    weights = [_EXACERBATION_WEIGHT if reason.needs else 1 for reason in candidates]
    reason = rng.choices(candidates, weights)[0]
    condition = next((problem.condition for problem in patient.problems if reason.needs in problem.tags), "")
    return replace(reason, condition=condition)


def _join_with_and(items: list[str]) -> str:
    *leading_items, last_item = items
    return f"{', '.join(leading_items)} and {last_item}" if leading_items else last_item
