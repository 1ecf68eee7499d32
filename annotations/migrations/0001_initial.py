import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("notes", "0001_initial"),
        ("records", "0001_initial"),
        ("studies", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Definition",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("version", models.PositiveSmallIntegerField()),
                (
                    "meaning",
                    models.PositiveSmallIntegerField(
                        help_text="Answers are pooled only between versions that share this."
                    ),
                ),
                ("text", models.TextField(blank=True)),
                ("scale_text", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "author",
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
            name="Phenotype",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("position", models.PositiveSmallIntegerField()),
                ("keywords", models.JSONField(default=list)),
                (
                    "dictionary",
                    models.JSONField(default=list, help_text="The ids of the concepts that a clinician chose for it."),
                ),
                (
                    "definition",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="annotations.definition",
                    ),
                ),
                (
                    "rule",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="phenotypes",
                        to="records.rule",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="phenotypes", to="studies.study"
                    ),
                ),
            ],
            options={
                "ordering": ["position"],
            },
        ),
        migrations.CreateModel(
            name="Dispute",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("cause", models.CharField(max_length=100)),
                ("open", models.BooleanField(default=True)),
                ("claimed_until", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "chart",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="disputes", to="notes.chart"
                    ),
                ),
                (
                    "imported",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="disputes",
                        to="notes.import",
                    ),
                ),
                (
                    "senior",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "phenotype",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="disputes", to="annotations.phenotype"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="definition",
            name="phenotype",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="definitions", to="annotations.phenotype"
            ),
        ),
        migrations.CreateModel(
            name="Round",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                (
                    "purpose",
                    models.CharField(
                        choices=[("main", "Main"), ("pilot", "Pilot"), ("qualifying", "Qualifying")], max_length=10
                    ),
                ),
                (
                    "selection",
                    models.CharField(
                        choices=[
                            ("random", "Random sample"),
                            ("active", "Active learning"),
                            ("stratified", "Prevalence"),
                        ],
                        db_default="random",
                        max_length=10,
                    ),
                ),
                ("ratings_per_chart", models.PositiveSmallIntegerField()),
                ("share_rated_twice", models.FloatField(default=0)),
                ("seed", models.BigIntegerField()),
                ("size", models.PositiveIntegerField(help_text="How many charts it drew at random.")),
                (
                    "usual_chance",
                    models.FloatField(default=0, help_text="Of being drawn, for a chart with no Inclusion."),
                ),
                ("last_chart_id", models.BigIntegerField(default=0, help_text="A later chart had no chance.")),
                ("assisted", models.BooleanField(help_text="Raters see model output, except on test charts.")),
                ("keywords", models.BooleanField(help_text="The phenotypes' keywords are underlined.")),
                ("pass_kappa", models.FloatField(null=True)),
                (
                    "enrichment",
                    models.JSONField(help_text="The fields of sampling.Enrichment, if it oversampled.", null=True),
                ),
                ("note_scope", models.JSONField(default=dict)),
                ("open", models.BooleanField(default=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "senior",
                    models.ForeignKey(
                        help_text="Whom candidates must match.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="rounds", to="studies.study"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Participant",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "passed",
                    models.BooleanField(help_text="A qualifying round's verdict, once there is one.", null=True),
                ),
                ("kappa", models.FloatField(null=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="participations",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "round",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="participants", to="annotations.round"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Label",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("positive", models.BooleanField(help_text="Empty if a senior found it undeterminable.", null=True)),
                ("reason", models.TextField(blank=True)),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("adjudication", "Adjudication"),
                            ("agreement", "Agreement"),
                            ("single rating", "Single Rating"),
                            ("import", "Import"),
                            ("assisted review", "Review"),
                        ],
                        max_length=15,
                    ),
                ),
                ("last_note_id", models.BigIntegerField(help_text="The last of the chart's notes that this rests on.")),
                (
                    "assisted",
                    models.BooleanField(db_default=False, help_text="Its senior had seen model output for the chart."),
                ),
                ("current", models.BooleanField(default=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "author",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "chart",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="labels", to="notes.chart"
                    ),
                ),
                (
                    "definition",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="annotations.definition",
                    ),
                ),
                (
                    "imported",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="notes.import"
                    ),
                ),
                (
                    "phenotype",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="labels", to="annotations.phenotype"
                    ),
                ),
                (
                    "round",
                    models.ForeignKey(
                        db_index=False,
                        help_text="Its scope limits those notes.",
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="annotations.round",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Item",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("needed", models.PositiveSmallIntegerField()),
                ("remaining", models.PositiveSmallIntegerField()),
                (
                    "place",
                    models.PositiveIntegerField(db_default=0, help_text="Raters take items by place, and then by key."),
                ),
                (
                    "picked",
                    models.BooleanField(db_default=False, help_text="Chosen for what it may hold, and not at random."),
                ),
                ("follow_up", models.BooleanField(db_default=False)),
                (
                    "questions",
                    models.JSONField(
                        help_text="By phenotype key, the meaning asked about. Until the first rating, empty means all.",
                        null=True,
                    ),
                ),
                (
                    "chart",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="items", to="notes.chart"
                    ),
                ),
                (
                    "round",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="items", to="annotations.round"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Inclusion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("chance", models.FloatField()),
                (
                    "chart",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="notes.chart"),
                ),
                (
                    "round",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="annotations.round"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("counts", models.BooleanField(help_text="False in pilot and qualifying rounds.")),
                ("comment", models.TextField(blank=True)),
                ("seconds", models.FloatField(help_text="Active time.", null=True)),
                ("highlights_shown", models.BooleanField(default=False)),
                (
                    "assisted",
                    models.BooleanField(
                        default=False, help_text="The rater had seen other ratings, a label or model output."
                    ),
                ),
                ("last_note_id", models.BigIntegerField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "chart",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="submissions",
                        to="notes.chart",
                    ),
                ),
                (
                    "imported",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="submissions",
                        to="notes.import",
                    ),
                ),
                (
                    "rater",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="submissions",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "round",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="submissions",
                        to="annotations.round",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Rating",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("answer", models.CharField(max_length=40)),
                (
                    "side",
                    models.CharField(
                        choices=[("positive", "Positive"), ("negative", "Negative"), ("senior", "For a senior")],
                        max_length=8,
                    ),
                ),
                (
                    "evidence",
                    models.JSONField(default=list, help_text="Each a note's key, and a start and end in code points."),
                ),
                ("first", models.BooleanField()),
                ("current", models.BooleanField(default=True)),
                (
                    "definition",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="annotations.definition",
                    ),
                ),
                (
                    "phenotype",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="ratings", to="annotations.phenotype"
                    ),
                ),
                (
                    "submission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="ratings", to="annotations.submission"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Worksheet",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("claimed_until", models.DateTimeField(help_text="Empty once it is submitted or put off.", null=True)),
                ("put_off_at", models.DateTimeField(null=True)),
                ("submitted_at", models.DateTimeField(null=True)),
                ("draft", models.JSONField(null=True)),
                ("revision", models.PositiveIntegerField(default=0)),
                ("editor", models.CharField(blank=True, help_text="The page that wrote last.", max_length=64)),
                ("sequence", models.PositiveIntegerField(default=0, help_text="That page's count of its own writes.")),
                (
                    "item",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="worksheets",
                        to="annotations.item",
                    ),
                ),
                (
                    "rater",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="worksheets",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="submission",
            name="worksheet",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="submissions",
                to="annotations.worksheet",
            ),
        ),
        migrations.AddConstraint(
            model_name="phenotype",
            constraint=models.UniqueConstraint(fields=("study", "name"), name="one_phenotype_a_name"),
        ),
        migrations.AddConstraint(
            model_name="dispute",
            constraint=models.UniqueConstraint(
                condition=models.Q(("open", True)), fields=("phenotype", "chart"), name="one_open_dispute"
            ),
        ),
        migrations.AddConstraint(
            model_name="definition",
            constraint=models.UniqueConstraint(fields=("phenotype", "version"), name="one_definition_a_version"),
        ),
        migrations.AddConstraint(
            model_name="participant",
            constraint=models.UniqueConstraint(fields=("round", "user"), name="one_place_a_round"),
        ),
        migrations.AddConstraint(
            model_name="label",
            constraint=models.UniqueConstraint(
                condition=models.Q(("current", True)), fields=("phenotype", "chart"), name="one_current_label"
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("remaining__gt", 0)), fields=["round", "place", "id"], name="items_to_do"
            ),
        ),
        migrations.AddIndex(
            model_name="worksheet",
            index=models.Index(fields=["rater", "submitted_at"], name="worksheets_by_rater"),
        ),
        migrations.AddConstraint(
            model_name="worksheet",
            constraint=models.UniqueConstraint(fields=("item", "rater"), name="one_worksheet_a_rater"),
        ),
        migrations.AddIndex(
            model_name="submission",
            index=models.Index(fields=["chart", "rater", "round"], name="submissions_by_chart"),
        ),
    ]
