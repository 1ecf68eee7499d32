"""Prevalence estimation from a blind round that is stratified by a frozen model's score."""
