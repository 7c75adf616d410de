"""Choose an embedder, and judge vectors. Frames and plots need the ``cli`` extra."""

from ._compare import compare
from ._errors import ErrorAnalysis
from ._plots import plot_comparison, plot_loss_curve, plot_texts
from ._senteval import senteval
from ._words import word_analogies, word_similarity

__all__ = [
    "ErrorAnalysis",
    "compare",
    "plot_comparison",
    "plot_loss_curve",
    "plot_texts",
    "senteval",
    "word_analogies",
    "word_similarity",
]
