"""Background jobs, whose state is in the database and whose Celery messages carry only a primary key.

`queue` creates and ends jobs, `runner` claims and runs one, and `recovery` handles crashes and lost messages.
"""
