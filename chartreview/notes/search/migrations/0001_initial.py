import django.db.models.deletion
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

# Django has no way to declare these. Keep them when squashing.
CREATE = {
    "sqlite": [
        "CREATE VIRTUAL TABLE search_words USING fts5(words, content='', columnsize=0, tokenize='ascii')",
        # Merging every 4 segments, as is the default, rewrites a large index several times and makes no search faster.
        "INSERT INTO search_words (search_words, rank) VALUES ('automerge', 16), ('crisismerge', 64)",
        # SQLite keeps the start of a text in its row, so filtering the table itself would read every note.
        "CREATE INDEX notes_without_text ON notes_note (study_id, written_at, note_type, chart_id, attributes)",
    ],
    "postgresql": [
        "CREATE TABLE search_words (note_id bigint NOT NULL, chart_id bigint NOT NULL, words tsvector NOT NULL)",
        "CREATE INDEX search_words_by_note ON search_words (note_id)",
        "CREATE INDEX search_words_by_word ON search_words USING gin (words)",
    ],
}


def create(apps: object, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in CREATE[editor.connection.vendor]:
        editor.execute(statement)


def drop(apps: object, editor: BaseDatabaseSchemaEditor) -> None:
    editor.execute("DROP TABLE search_words")
    editor.execute("DROP INDEX IF EXISTS notes_without_text")


class Migration(migrations.Migration):
    initial = True

    dependencies = [("notes", "0001_initial"), ("studies", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="Coverage",
            fields=[
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="studies.study",
                    ),
                ),
                ("last_note_id", models.BigIntegerField()),
            ],
        ),
        migrations.RunPython(create, drop),
    ]
