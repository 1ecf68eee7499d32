"""Creating, editing, retiring, restoring and deleting phenotypes. All validation of a phenotype happens here."""

from collections.abc import Sequence

from django.db import transaction

from annotations.phenotype_management import queries
from annotations.phenotypes import validation
from annotations.phenotypes.models import MAX_PHENOTYPE_COUNT, MAX_PHENOTYPE_NAME_LENGTH, Phenotype
from annotations.phenotypes.queries import check_not_retired, find_phenotype, reload_phenotype
from annotations.phenotypes.scales import STANDARD_SCALE, AnswerScale
from annotations.phenotypes.signals import phenotype_restored, phenotype_retiring
from annotations.qualifying.actions import update_verdicts
from annotations.rating.consensus import settle_unlabelled_charts
from annotations.rounds import follow_ups
from chartreview.lib.exceptions import ConflictError, UserError
from chartreview.notes.columns import KNOWN_COLUMN_NAMES, normalize_name
from chartreview.studies.access import Actor
from chartreview.studies.actions import lock_study
from chartreview.studies.audit import recorder
from chartreview.studies.models import Role, Study


@transaction.atomic
def create_phenotype(
    *, actor: Actor, name: str, text: str = "", keywords: Sequence[str] = (), scale: AnswerScale = STANDARD_SCALE
) -> Phenotype:
    """Create a phenotype whose definition is `text` and `scale`, and ask about it on the charts already rated."""
    actor.require_role(Role.ADMIN)
    text = validation.normalize_definition_text(text)
    keywords = validation.normalize_keywords(keywords)
    validation.validate_definition_text(text)
    validation.validate_keywords(keywords)
    lock_study(actor.study)
    _validate_name(actor.study, name)
    position = _allocate_position(actor.study)
    phenotype = Phenotype.objects.create(study=actor.study, name=name, position=position, keywords=keywords)
    _add_definition(actor, phenotype, version=1, meaning=1, text=text, scale=scale)
    recorder.record_event(actor, "phenotype.created", phenotype=name)
    follow_ups.add_follow_up_questions(actor=actor, phenotype=phenotype)
    return phenotype


@transaction.atomic
def update_phenotype(
    *,
    actor: Actor,
    phenotype: Phenotype,
    name: str,
    text: str,
    keywords: Sequence[str],
    scale: AnswerScale,
    new_meaning: bool | None = None,
) -> None:
    """Update `phenotype`, and add a version of its definition if `text` or `scale` differs.

    Once there are answers, such a change requires `new_meaning`. `new_meaning=True` invalidates the existing answers
    even if `text` and `scale` are unchanged, as after a rename.
    """
    _lock_phenotype(actor, phenotype)
    check_not_retired(phenotype)
    definition = phenotype.current_definition
    text = validation.normalize_definition_text(text)
    keywords = validation.normalize_keywords(keywords)
    is_text_changed = text != validation.normalize_definition_text(definition.text)
    # Only changed values are validated, so that a stored value beyond today's limits does not block other edits.
    if name != phenotype.name:
        _validate_name(actor.study, name, renamed_phenotype=phenotype)
    if is_text_changed:
        validation.validate_definition_text(text)
    if keywords != validation.normalize_keywords(phenotype.keywords):
        validation.validate_keywords(keywords)

    phenotype.name = name
    phenotype.keywords = keywords
    phenotype.save()
    if is_text_changed or scale != definition.scale or (new_meaning and queries.is_meaning_in_use(phenotype)):
        _revise_definition(actor, phenotype, text=text, scale=scale, new_meaning=new_meaning)
    recorder.record_event(actor, "phenotype.edited", phenotype=name, version=phenotype.current_definition.version)


@transaction.atomic
def delete_phenotype(*, actor: Actor, phenotype: Phenotype) -> None:
    """Delete an unused `phenotype` with its definitions. Raise `ConflictError` if any stored row refers to it."""
    _lock_phenotype(actor, phenotype)
    if usages := queries.format_phenotype_usages(phenotype):
        raise ConflictError(f"{phenotype} cannot be deleted, because it has {usages}. Retire it instead.")
    _check_rounds_keep_a_question(phenotype)
    follow_ups.delete_follow_up_items(phenotype)
    Phenotype.all_objects.filter(pk=phenotype.pk).delete()
    follow_ups.drop_outdated_questions(actor.study)
    recorder.record_event(actor, "phenotype.deleted", phenotype=phenotype.name)


@transaction.atomic
def retire_phenotype(*, actor: Actor, phenotype: Phenotype) -> None:
    """Stop asking, training, scoring and offering `phenotype`. No row is deleted, and a repeated call is a no-op."""
    _lock_phenotype(actor, phenotype)
    if phenotype.retired:
        return
    _check_rounds_keep_a_question(phenotype)
    phenotype_retiring.send(Phenotype, phenotype=phenotype)
    phenotype.retired = True
    phenotype.save(update_fields=["retired"])
    follow_ups.drop_outdated_questions(actor.study)
    recorder.record_event(actor, "phenotype.retired", phenotype=phenotype.name)
    update_verdicts(actor)


@transaction.atomic
def restore_phenotype(*, actor: Actor, phenotype: Phenotype) -> None:
    """Reverse `retire_phenotype`, and ask about `phenotype` on the charts that were rated without it."""
    _lock_phenotype(actor, phenotype)
    if not phenotype.retired:
        return
    phenotype.position = _allocate_position(actor.study, preferred_position=phenotype.position)
    phenotype.retired = False
    phenotype.save(update_fields=["position", "retired"])
    recorder.record_event(actor, "phenotype.restored", phenotype=phenotype.name)
    follow_ups.resume_questions(phenotype)
    follow_ups.add_follow_up_questions(actor=actor, phenotype=phenotype)
    settle_unlabelled_charts(phenotype)
    phenotype_restored.send(Phenotype, actor=actor, phenotype=phenotype)


def _lock_phenotype(actor: Actor, phenotype: Phenotype) -> None:
    """Require the admin role, take the study's lock and reload `phenotype`."""
    actor.require_role(Role.ADMIN)
    lock_study(actor.study)
    reload_phenotype(phenotype)


def _validate_name(study: Study, name: str, *, renamed_phenotype: Phenotype | None = None) -> None:
    if not 0 < len(name) <= MAX_PHENOTYPE_NAME_LENGTH:
        raise UserError(f"A phenotype's name needs 1 to {MAX_PHENOTYPE_NAME_LENGTH} characters.")
    if renamed_phenotype and normalize_name(name) == normalize_name(renamed_phenotype.name):
        return
    if normalize_name(name) in KNOWN_COLUMN_NAMES:
        raise UserError(f"“{name}” names a column in files of notes, so a phenotype cannot use it.")
    existing_phenotype = find_phenotype(study, name, include_retired=True)
    if existing_phenotype and existing_phenotype.retired:
        raise UserError(f"A retired phenotype is named “{name}”. Restore it under Phenotypes, or use another name.")
    if existing_phenotype:
        raise UserError(f"There is already a phenotype named “{name}”.")


def _check_rounds_keep_a_question(phenotype: Phenotype) -> None:
    if queries.is_last_phenotype_of_open_round(phenotype):
        raise ConflictError(
            f"{phenotype} is the only phenotype that an open round asks about. "
            "Close the round or add another phenotype first."
        )


def _allocate_position(study: Study, preferred_position: int = 0) -> int:
    """Return `preferred_position` if it is free, otherwise the lowest free position.

    A position determines the shortcut key and the colour, so existing phenotypes are never renumbered.
    """
    used_positions = set(study.phenotypes.values_list("position", flat=True))
    if len(used_positions) >= MAX_PHENOTYPE_COUNT:
        raise UserError(f"A study can have {MAX_PHENOTYPE_COUNT} phenotypes at most, not counting retired ones.")
    candidates = (preferred_position, *range(MAX_PHENOTYPE_COUNT))
    return next(position for position in candidates if position not in used_positions)


def _revise_definition(
    actor: Actor, phenotype: Phenotype, *, text: str, scale: AnswerScale, new_meaning: bool | None
) -> None:
    """Add the next version of the definition. With `new_meaning`, the existing labels and disputes stop counting."""
    previous = phenotype.current_definition
    if new_meaning is None and queries.has_answers(phenotype):
        raise UserError("Say whether only the wording changed, or the meaning.")
    if scale != previous.scale and not new_meaning and queries.has_ratings(phenotype):
        raise UserError("Ratings on different scales cannot be pooled, so a new scale is a change of meaning.")
    meaning = previous.meaning + 1 if new_meaning else previous.meaning
    _add_definition(actor, phenotype, version=previous.version + 1, meaning=meaning, text=text, scale=scale)
    if new_meaning:
        phenotype.labels.update(current=False)
        phenotype.disputes.update(open=False)
        follow_ups.drop_outdated_questions(actor.study)
        update_verdicts(actor)


def _add_definition(
    actor: Actor, phenotype: Phenotype, *, version: int, meaning: int, text: str, scale: AnswerScale
) -> None:
    phenotype.definition = phenotype.definitions.create(
        version=version, meaning=meaning, text=text, scale_text=str(scale), author=actor.user
    )
    phenotype.save()
