"""The admin's pages and endpoints for rounds, with each round's progress."""
