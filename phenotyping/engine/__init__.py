"""The machine learning core, which turns charts into probabilities and highlights and does not import Django.

The application imports only `api`, which never loads PyTorch, and `worker_api`. To read the engine, start with `base`,
then `training` and `scoring`. docs/methods.md has the equations that the docstrings cite.
"""

import os

# OpenMP threads spin for milliseconds while they wait for each other, which makes training several times slower when
# another process takes one of their cores. PyTorch reads this variable when it is imported.
os.environ.setdefault("GOMP_SPINCOUNT", "5000")
