"""The state of a qualifying round's candidates."""

from django.db.models import Exists, OuterRef

from annotations.rating.models import Submission
from annotations.rounds.models import Participant, Round, RoundPurpose
from annotations.rounds.queries import get_users_with_role
from chartreview.studies.models import Role, User


def is_newly_admitted(candidate: Participant) -> bool:
    """Return whether `candidate` passed, and has submitted no main-round rating since their qualifying round opened."""
    main_submissions = Submission.objects.filter(
        rater=candidate.user_id,
        round__study=candidate.round.study_id,
        is_counted=True,
        created_at__gte=candidate.round.created_at,
    )
    return bool(candidate.passed) and not main_submissions.exists()


def list_retry_candidates(round: Round) -> list[User]:
    """Return the raters whose kappa in `round` was undefined, and who are candidates in no later round."""
    later_candidacies = Participant.objects.filter(
        user=OuterRef("user"), round__study=round.study_id, round__purpose=RoundPurpose.QUALIFYING, round__gt=round.pk
    ).exclude(round__open=False, passed=None)
    candidates = round.participants.filter(~Exists(later_candidacies), passed=False, kappa=None)
    return list(get_users_with_role(round.study, Role.RATER).filter(pk__in=candidates.values("user")))
