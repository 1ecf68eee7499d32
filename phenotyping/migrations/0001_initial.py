import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("annotations", "0001_initial"),
        ("jobs", "0001_initial"),
        ("notes", "0001_initial"),
        ("studies", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="TrainedModel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("version", models.PositiveIntegerField(help_text="Given when it is ready.", null=True)),
                (
                    "recipe",
                    models.PositiveSmallIntegerField(default=0, help_text="Which of its job's recipes made it."),
                ),
                ("title", models.CharField(max_length=300)),
                ("kind", models.CharField(max_length=30)),
                ("input", models.CharField(max_length=30)),
                ("settings", models.JSONField()),
                ("note_scope", models.JSONField(default=dict)),
                ("seed", models.BigIntegerField(default=0)),
                (
                    "search",
                    models.JSONField(
                        default=list, help_text="The settings and score of each trial, if it won a search."
                    ),
                ),
                ("positives", models.PositiveIntegerField(default=0)),
                ("negatives", models.PositiveIntegerField(default=0)),
                ("positive_patients", models.PositiveIntegerField(default=0)),
                (
                    "duplicates",
                    models.PositiveIntegerField(
                        default=0, help_text="Training charts left out for repeating a test chart."
                    ),
                ),
                (
                    "last_label_id",
                    models.BigIntegerField(default=0, help_text="The newest label that there was to train on."),
                ),
                ("correction_ids", models.JSONField(default=list, help_text="The corrections that it learned from.")),
                ("threshold", models.FloatField()),
                (
                    "figures",
                    models.JSONField(default=dict, help_text="On held-out training charts, each with a 95% interval."),
                ),
                ("losses", models.JSONField(default=list)),
                (
                    "vetted",
                    models.BooleanField(
                        default=False, help_text="An admin read its features, and it was refitted on those kept."
                    ),
                ),
                ("card", models.JSONField(help_text="Of a model that came from elsewhere.", null=True)),
                (
                    "validated",
                    models.BooleanField(
                        default=False, help_text="Such a model has been evaluated on local test charts."
                    ),
                ),
                ("ready", models.BooleanField(default=False, help_text="False until its job has scored its charts.")),
                ("active", models.BooleanField(default=False)),
                ("activated_at", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "definition",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="+", to="annotations.definition"
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="trained_models", to="jobs.job"
                    ),
                ),
                (
                    "phenotype",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="trained_models",
                        to="annotations.phenotype",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StudyVocabulary",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                ("fingerprint", models.CharField(max_length=32)),
                ("concepts", models.PositiveIntegerField()),
                ("terms", models.PositiveIntegerField()),
                ("sources", models.JSONField(help_text="Each a name and a licence.")),
                ("counted_charts", models.PositiveIntegerField(default=0)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="vocabularies", to="studies.study"
                    ),
                ),
                ("counts", models.JSONField(default=dict, help_text="By concept, the charts that affirm it.")),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Insight",
            fields=[
                (
                    "model",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="insight",
                        serialize=False,
                        to="phenotyping.trainedmodel",
                    ),
                ),
                (
                    "features",
                    models.JSONField(help_text="Each a name, a title and a weight. Empty for a network.", null=True),
                ),
                ("by_contribution", models.JSONField(help_text="Phrases, each with its score, count and places.")),
                ("by_saliency", models.JSONField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Learned",
            fields=[
                (
                    "model",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="learned",
                        serialize=False,
                        to="phenotyping.trainedmodel",
                    ),
                ),
                ("label_ids", models.JSONField(default=list, help_text="The labels that it was trained on.")),
                (
                    "held_out",
                    models.JSONField(
                        default=list, help_text="What its figures rest on, as the rows of a statistics.Sample."
                    ),
                ),
                (
                    "folds",
                    models.JSONField(default=dict, help_text="By patient key, the fold that held the patient out."),
                ),
                ("weights", models.BinaryField(help_text="safetensors")),
            ],
        ),
        migrations.CreateModel(
            name="Look",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("threshold", models.FloatField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("rows", models.JSONField(help_text="Those of a statistics.Sample.")),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="looks", to="phenotyping.trainedmodel"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PhraseItem",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", models.TextField()),
                (
                    "origins",
                    models.JSONField(help_text="The titles of the models that have it among their top features."),
                ),
                (
                    "charts",
                    models.JSONField(default=list, help_text="The keys of those that it quotes, if it is a passage."),
                ),
                (
                    "phenotype",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="annotations.phenotype"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PhraseRating",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("score", models.PositiveSmallIntegerField()),
                (
                    "item",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="ratings", to="phenotyping.phraseitem"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PhraseStudy",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="phrase_studies", to="studies.study"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="phraseitem",
            name="phrase_study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="items", to="phenotyping.phrasestudy"
            ),
        ),
        migrations.CreateModel(
            name="PhraseComment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", models.TextField(blank=True)),
                (
                    "phenotype",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="annotations.phenotype"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "phrase_study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="comments",
                        to="phenotyping.phrasestudy",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="trainedmodel",
            name="vocabulary",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="+",
                to="phenotyping.studyvocabulary",
            ),
        ),
        migrations.CreateModel(
            name="Vectors",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("characters", models.BigIntegerField(help_text="The size of the corpus that they were learned from.")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="vectors", to="studies.study"
                    ),
                ),
                (
                    "widespread",
                    models.BinaryField(help_text="A byte a word: whether several patients' notes have it.", null=True),
                ),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Trial",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "taken_by",
                    models.UUIDField(
                        help_text="The token of a run. It is free again once no job holds that.", null=True
                    ),
                ),
                ("done", models.BooleanField(default=False)),
                ("recipe", models.PositiveSmallIntegerField()),
                ("number", models.PositiveSmallIntegerField(help_text="Its place in a search.")),
                ("skipped", models.TextField(blank=True, help_text="Why it made no model.")),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="trials", to="jobs.job"
                    ),
                ),
                (
                    "model",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="phenotyping.trainedmodel",
                    ),
                ),
                (
                    "phenotype",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="annotations.phenotype"
                    ),
                ),
                (
                    "vocabulary",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="phenotyping.studyvocabulary",
                    ),
                ),
                (
                    "vectors",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="phenotyping.vectors",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="trainedmodel",
            name="vectors",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.RESTRICT, related_name="+", to="phenotyping.vectors"
            ),
        ),
        migrations.CreateModel(
            name="Attribution",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "last_note_id",
                    models.BigIntegerField(help_text="The last of the chart's notes that the model read."),
                ),
                ("chart", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="notes.chart")),
                (
                    "model",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="phenotyping.trainedmodel"
                    ),
                ),
                ("highlights", models.BinaryField(help_text="Packed by phenotyping.engine.highlights.")),
            ],
            options={
                "abstract": False,
                "default_related_name": "attributions",
                "constraints": [models.UniqueConstraint(fields=("model", "chart"), name="one_attribution_a_chart")],
            },
        ),
        migrations.CreateModel(
            name="Prediction",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "last_note_id",
                    models.BigIntegerField(help_text="The last of the chart's notes that the model read."),
                ),
                ("probability", models.FloatField()),
                ("chart", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="notes.chart")),
                (
                    "model",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="phenotyping.trainedmodel"
                    ),
                ),
                ("highlights", models.BinaryField(help_text="Packed by phenotyping.engine.highlights.")),
            ],
            options={
                "abstract": False,
                "default_related_name": "predictions",
                "indexes": [models.Index(fields=["model", "probability", "chart"], name="predictions_by_probability")],
                "constraints": [models.UniqueConstraint(fields=("model", "chart"), name="one_prediction_a_chart")],
            },
        ),
        migrations.CreateModel(
            name="NoteConcepts",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("from_ctakes", models.BooleanField(default=False)),
                (
                    "note",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="concepts", to="notes.note"
                    ),
                ),
                (
                    "vocabulary",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notes",
                        to="phenotyping.studyvocabulary",
                    ),
                ),
                ("mentions", models.BinaryField(help_text="Packed by phenotyping.engine.concepts.packing.")),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("vocabulary", "note"), name="one_extraction_a_note")],
            },
        ),
        migrations.AddConstraint(
            model_name="trainedmodel",
            constraint=models.UniqueConstraint(fields=("phenotype", "version"), name="one_model_a_version"),
        ),
        migrations.AddConstraint(
            model_name="trainedmodel",
            constraint=models.UniqueConstraint(
                condition=models.Q(("active", True)), fields=("phenotype",), name="one_active_model"
            ),
        ),
    ]
