"""Removal jobs, which delete a patient, a study or an import's rows together with everything derived from them."""
