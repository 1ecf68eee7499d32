EVERYONE = {"rater", "senior", "reviewer", "admin"}
READERS = {"reviewer", "admin"}
RATERS = {"rater", "senior"}
LEADS = {"senior", "admin"}
ADMIN = {"admin"}
