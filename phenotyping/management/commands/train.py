"""The `train` command."""

from typing import Any, cast, get_type_hints

from django.core.management.base import CommandParser

from annotations.phenotypes.queries import get_phenotype_by_name
from chartreview.jobs.foreground import run_in_foreground
from chartreview.lib.commands import StudyCommand
from chartreview.studies.access import get_study_operator
from phenotyping.training.actions import request_retraining
from phenotyping.training.options import CHOICE_OPTIONS, INTEGER_OPTIONS, Option, TrainingOptions, parse_settings


class Command(StudyCommand):
    help = "Train, score every chart, and activate the new models. An omitted option keeps each phenotype's last value."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--phenotype", action="append", default=[], help="may be repeated (default: all)")
        for choice_option in CHOICE_OPTIONS:
            _add_option(parser, choice_option, choices=list(choice_option.get_choices()))
        for integer_option in INTEGER_OPTIONS:
            _add_option(parser, integer_option, type=int, metavar="N")
        parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting of the model")
        parser.add_argument("--note-type", action="append", dest="note_types", help="read only these; may be repeated")
        parser.add_argument("--hours", type=float, help="read only the notes of the first hours")
        parser.add_argument("--reset", action="store_true", help="use the default for each omitted option")

    def handle(self, study: str, phenotype: list[str], **arguments: Any) -> None:
        actor = get_study_operator(study)
        arguments["settings"] = parse_settings(arguments["set"])
        options = {name: arguments[name] for name in get_type_hints(TrainingOptions) if arguments[name] is not None}
        job = request_retraining(
            actor=actor,
            phenotypes=[get_phenotype_by_name(actor.study, name) for name in phenotype],
            options=cast(TrainingOptions, options),
            send=False,
        )
        run_in_foreground(job)


def _add_option(parser: CommandParser, option: Option[Any], **kwargs: Any) -> None:
    parser.add_argument(option.flag, dest=option.name, help=f"{option.help} (initially {option.default})", **kwargs)
