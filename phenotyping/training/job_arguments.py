"""The stored arguments of TRAIN_JOB and COMPARE_JOB."""

from typing import Any, TypedDict

from chartreview.jobs.models import Job
from phenotyping.training.options import TrainingOptions
from phenotyping.training.recipes import Recipe


class TrainingJobArguments(TypedDict, total=False):
    """The keys never change, because activating a model reads the arguments of the job that trained it.

    A job with explicit recipes has `recipes`, `search` and `seed`. A retrain has `options`, and adds `recipes` and
    `seeds` when it starts.
    """

    phenotypes: list[int]
    recipes: list[dict[str, Any]]
    """Each from `Recipe.to_json`."""
    search: int
    seed: int
    options: TrainingOptions
    seeds: list[int]
    """One for each recipe."""


def get_job_recipe(job: Job, recipe_index: int) -> Recipe:
    arguments: TrainingJobArguments = job.arguments
    return Recipe.from_json(arguments["recipes"][recipe_index])


def get_recipe_seed(job: Job, recipe_index: int) -> int:
    arguments: TrainingJobArguments = job.arguments
    return arguments["seeds"][recipe_index] if "seeds" in arguments else arguments["seed"]
