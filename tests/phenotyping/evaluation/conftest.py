from tests.support.evaluation import evaluation, model  # noqa: F401
