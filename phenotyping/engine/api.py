"""The public interface of the engine for every process. Importing it loads no machine learning framework."""

from phenotyping.engine.active_learning import (
    RANDOM_FRACTION,
    SELECTED_CHART_WEIGHT,
    compute_acquisition_scores,
    get_retraining_batch_size,
    select_candidates,
)
from phenotyping.engine.arrays import BoolArray, FloatArray
from phenotyping.engine.base import Capabilities, Estimator, FeatureWeight, LearnedThreshold, SharingPolicy
from phenotyping.engine.classifier import Classifier, recalibrate_model
from phenotyping.engine.concepts.default_vocabulary import build_default_vocabulary
from phenotyping.engine.concepts.extractor import EXTRACTION_BATCH_CHARACTERS, EXTRACTOR_VERSION, ConceptExtractor
from phenotyping.engine.concepts.mentions import NEGATED_FLAG, ConceptMention, MentionArrays
from phenotyping.engine.concepts.open_sources import SOURCE_VERSIONS, SOURCES
from phenotyping.engine.concepts.packing import get_extractor_version, pack_mentions, unpack_mentions
from phenotyping.engine.concepts.readers import read_vocabulary
from phenotyping.engine.concepts.readers.xmi import read_xmi
from phenotyping.engine.concepts.vocabulary import Concept, Vocabulary
from phenotyping.engine.derived_terms import derive_terms
from phenotyping.engine.documents import ChartDocuments, Document, Resources
from phenotyping.engine.embeddings.word_vectors import WordVectors
from phenotyping.engine.errors import EngineError, TooFewLabelsError
from phenotyping.engine.explanation.highlights import HIGHLIGHT_DTYPE, Highlight, unpack_highlights
from phenotyping.engine.hints import DerivedTerm, Hints, Passage, TermSource
from phenotyping.engine.inputs.names import INPUT_TITLES
from phenotyping.engine.limits import MIN_PATIENTS_PER_CLASS, MIN_SHARED_PATIENTS, PROVISIONAL_PATIENT_LIMIT
from phenotyping.engine.measurements.comparisons import Comparison, parse_comparison
from phenotyping.engine.measurements.extractor import extract_measurements
from phenotyping.engine.measurements.lookup import (
    classify_measurements,
    extract_measurements_near,
    has_known_name,
    list_name_words,
    remove_bounds,
)
from phenotyping.engine.measurements.measurement import Measurement
from phenotyping.engine.model_selection.settings import (
    get_max_phrase_width,
    get_phrase_width_overrides,
    get_setting_specs,
    resolve_settings,
    sample_trial_settings,
)
from phenotyping.engine.preprocessing.context.detector import ContextDetector
from phenotyping.engine.preprocessing.context.modifiers import MODIFIER_NAMES, NOT_AFFIRMED, Modifier
from phenotyping.engine.preprocessing.symbols import FIRST_SYMBOL_ID
from phenotyping.engine.preprocessing.tokenized_text import TokenizedText
from phenotyping.engine.registry import RULE_KIND, get_capabilities, get_estimator_class, list_estimators, list_kinds
from phenotyping.engine.serialization.bundle import MAX_BUNDLE_BYTES, Bundle, read_bundle, write_bundle

__all__ = [
    "EXTRACTION_BATCH_CHARACTERS",
    "EXTRACTOR_VERSION",
    "FIRST_SYMBOL_ID",
    "HIGHLIGHT_DTYPE",
    "INPUT_TITLES",
    "MAX_BUNDLE_BYTES",
    "MIN_PATIENTS_PER_CLASS",
    "MIN_SHARED_PATIENTS",
    "MODIFIER_NAMES",
    "NEGATED_FLAG",
    "NOT_AFFIRMED",
    "PROVISIONAL_PATIENT_LIMIT",
    "RANDOM_FRACTION",
    "RULE_KIND",
    "SELECTED_CHART_WEIGHT",
    "SOURCES",
    "SOURCE_VERSIONS",
    "BoolArray",
    "Bundle",
    "Capabilities",
    "ChartDocuments",
    "Classifier",
    "Comparison",
    "Concept",
    "ConceptExtractor",
    "ConceptMention",
    "ContextDetector",
    "DerivedTerm",
    "Document",
    "EngineError",
    "Estimator",
    "FeatureWeight",
    "FloatArray",
    "Highlight",
    "Hints",
    "LearnedThreshold",
    "Measurement",
    "MentionArrays",
    "Modifier",
    "Passage",
    "Resources",
    "SharingPolicy",
    "TermSource",
    "TokenizedText",
    "TooFewLabelsError",
    "Vocabulary",
    "WordVectors",
    "build_default_vocabulary",
    "classify_measurements",
    "compute_acquisition_scores",
    "derive_terms",
    "extract_measurements",
    "extract_measurements_near",
    "get_capabilities",
    "get_estimator_class",
    "get_extractor_version",
    "get_max_phrase_width",
    "get_phrase_width_overrides",
    "get_retraining_batch_size",
    "get_setting_specs",
    "has_known_name",
    "list_estimators",
    "list_kinds",
    "list_name_words",
    "pack_mentions",
    "parse_comparison",
    "read_bundle",
    "read_vocabulary",
    "read_xmi",
    "recalibrate_model",
    "remove_bounds",
    "resolve_settings",
    "sample_trial_settings",
    "select_candidates",
    "unpack_highlights",
    "unpack_mentions",
    "write_bundle",
]
