"""Creating, editing, retiring and deleting phenotypes, with the effects on rounds and labels."""
