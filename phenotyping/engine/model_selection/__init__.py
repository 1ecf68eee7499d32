"""Cross-validation, calibration and hyperparameter search, which are the same for every estimator."""
