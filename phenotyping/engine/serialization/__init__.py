"""The file formats of models and bundles, and the validation of untrusted ones."""
