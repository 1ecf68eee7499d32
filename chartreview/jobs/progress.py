"""Progress reporting for the stages of a job."""

from dataclasses import dataclass

from chartreview.jobs.runner import JobRun


@dataclass(frozen=True)
class ProgressStage:
    """The range from `start` to `end` of a job's progress bar. Call it with the completed fraction of the stage."""

    run: JobRun
    name: str
    start: float = 0.0
    end: float = 1.0

    def __call__(self, fraction: float) -> None:
        self.run.report_progress(self.name, self.get_overall_progress(fraction))

    def create_substage(self, name: str, start: float, end: float) -> ProgressStage:
        """Return the stage that covers the fractions `start` to `end` of this one."""
        return ProgressStage(self.run, name, self.get_overall_progress(start), self.get_overall_progress(end))

    def get_overall_progress(self, fraction: float) -> float:
        """Return the progress of the whole job when `fraction` of this stage is complete."""
        return self.start + fraction * (self.end - self.start)
