"""Choose an embedder, judge vectors, and notice drift. Frames and plots need the ``cli`` extra."""

from ._compare import compare
from ._drift import DriftReport, drift_report
from ._errors import ErrorAnalysis
from ._plots import plot_clusters, plot_comparison, plot_loss_curve, plot_texts
from ._senteval import senteval
from ._words import word_analogies, word_similarity

__all__ = [
    "DriftReport",
    "ErrorAnalysis",
    "compare",
    "drift_report",
    "plot_clusters",
    "plot_comparison",
    "plot_loss_curve",
    "plot_texts",
    "senteval",
    "word_analogies",
    "word_similarity",
]
