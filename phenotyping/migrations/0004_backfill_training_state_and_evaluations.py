"""Fills the tables of 0003 from the existing models and, for deleted models, from the audit trail."""

from collections import Counter, defaultdict
from itertools import batched
from typing import Any

from django.db import migrations

MODEL_ACTIONS = ("model.trained", "model.activated", "model.tested", "model.threshold_set")
KEYS_PER_QUERY = 500


def backfill(apps: Any, schema_editor: object) -> None:
    for study in apps.get_model("studies", "Study").objects.all():
        for phenotype, events in group_events_by_phenotype(apps, study).items():
            models = list(apps.get_model("phenotyping", "TrainedModel").objects.filter(phenotype=phenotype, ready=True))
            backfill_version_counter(apps, phenotype, models, events)
            backfill_threshold_targets(models, events)
            backfill_configuration(apps, phenotype, models)
            backfill_evaluations(apps, phenotype, events)


def group_events_by_phenotype(apps: Any, study: Any) -> dict[Any, list[Any]]:
    """An event holds the name that its phenotype had at the time, so the trail is replayed to follow renames.

    An event under a name that was neither the phenotype's first nor its current one cannot be attributed.
    """
    phenotypes = list(apps.get_model("annotations", "Phenotype").objects.filter(study=study).order_by("pk"))
    actions = ("phenotype.created", "phenotype.edited", *MODEL_ACTIONS)
    events = list(
        apps.get_model("studies", "AuditEvent").objects.filter(study=study, action__in=actions).order_by("pk")
    )
    by_current_name = {phenotype.name: phenotype for phenotype in phenotypes}
    creation_count = sum(event.action == "phenotype.created" for event in events)
    uncreated = list(phenotypes) if creation_count == len(phenotypes) else []
    by_name = {}
    grouped: dict[Any, list[Any]] = {phenotype: [] for phenotype in phenotypes}
    for event in events:
        name = event.detail.get("phenotype")
        if event.action == "phenotype.created" and uncreated:
            by_name[name] = uncreated.pop(0)
        elif event.action == "phenotype.edited" and name in by_current_name and by_current_name[name] not in uncreated:
            by_name[name] = by_current_name[name]
        elif event.action in MODEL_ACTIONS and (phenotype := by_name.get(name) or by_current_name.get(name)):
            grouped[phenotype].append(event)
    return grouped


def backfill_version_counter(apps: Any, phenotype: Any, models: list[Any], events: list[Any]) -> None:
    if versions := [model.version for model in models] + [event.detail["version"] for event in events]:
        apps.get_model("phenotyping", "ModelVersionCounter").objects.create(
            phenotype=phenotype, last_version=max(versions)
        )


def backfill_threshold_targets(models: list[Any], events: list[Any]) -> None:
    """The threshold is compared too, because the version may have belonged to a deleted model."""
    details = {event.detail["version"]: event.detail for event in events if event.action == "model.threshold_set"}
    for model in models:
        detail = details.get(model.version)
        if detail and detail["threshold"] == round(model.threshold, 4):
            model.target_metric = "sensitivity" if "sensitivity" in detail else "ppv"
            model.target_value = detail[model.target_metric]
            model.save(update_fields=["target_metric", "target_value"])


def backfill_configuration(apps: Any, phenotype: Any, models: list[Any]) -> None:
    activated = sorted(
        (model for model in models if model.activated_at), key=lambda model: (model.active, model.activated_at)
    )
    if not activated:
        return
    fields = {"target_metric": activated[-1].target_metric, "target_value": activated[-1].target_value}
    if local_models := [model for model in activated if model.card is None]:
        model = local_models[-1]
        fields |= {
            "kind": model.kind,
            "input": model.input,
            "overrides": model.job.arguments["recipes"][model.recipe]["overrides"],
            "note_scope": model.note_scope,
            "trial_count": len(model.search) or 1,
            "seed": model.seed,
        }
    apps.get_model("phenotyping", "TrainingConfiguration").objects.create(phenotype=phenotype, **fields)


def backfill_evaluations(apps: Any, phenotype: Any, events: list[Any]) -> None:
    """A version was reused only after a deletion, so its last events belong to the surviving evaluations."""
    evaluations = apps.get_model("phenotyping", "Look").objects
    definitions = apps.get_model("annotations", "Definition").objects.filter(phenotype=phenotype).order_by("version")
    surviving_counts: Counter[int] = Counter()
    for evaluation_id in list(evaluations.filter(model__phenotype=phenotype).values_list("pk", flat=True)):
        evaluation = evaluations.select_related("model").get(pk=evaluation_id)
        surviving_counts[evaluation.model.version] += 1
        if not evaluation.rows:
            evaluation.delete()
            continue
        evaluation.phenotype = phenotype
        evaluation.model_version = evaluation.model.version
        evaluation.model_title = evaluation.model.title
        evaluation.definition = definitions.filter(created_at__lte=evaluation.created_at).last() or definitions.first()
        evaluation.chart_count = len(evaluation.rows)
        evaluation.save()
        copy_rows(apps, evaluation)

    events_by_version = defaultdict(list)
    for event in events:
        if event.action == "model.tested":
            events_by_version[event.detail["version"]].append(event)
    for version, version_events in events_by_version.items():
        for event in version_events[: max(0, len(version_events) - surviving_counts[version])]:
            recovered = evaluations.create(phenotype=phenotype, model_version=version, user_id=event.user_id, rows=[])
            evaluations.filter(pk=recovered.pk).update(created_at=event.at)  # create() applies auto_now_add


def copy_rows(apps: Any, evaluation: Any) -> None:
    """Rows of charts that no longer exist are dropped."""
    charts = apps.get_model("notes", "Chart").objects
    evaluated_chart = apps.get_model("phenotyping", "EvaluatedChart")
    for rows in batched(evaluation.rows, KEYS_PER_QUERY):
        existing = set(charts.filter(pk__in=[row[0] for row in rows]).values_list("pk", flat=True))
        evaluated_chart.objects.bulk_create(
            evaluated_chart(
                evaluation=evaluation, chart_id=chart, positive=positive, probability=probability, weight=weight
            )
            for chart, _, positive, probability, weight in rows
            if chart in existing
        )


class Migration(migrations.Migration):
    dependencies = [("phenotyping", "0003_training_state_and_evaluation_records")]

    operations = [migrations.RunPython(backfill)]
