"""The default model: a CNN whose filters are initialised from the phrases that distinguish positive charts.

`training.fit_seeded_cnn` runs the steps in order, and each step is one module.
"""
