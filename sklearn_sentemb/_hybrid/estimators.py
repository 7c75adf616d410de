"""The hybrid for labels and tags, and for numbers."""

from .._base.estimator import parameters
from .._dan.classifier import BranchClassifier
from .._dan.regressor import BranchRegressor
from .base import Hybrid


@parameters
class HybridClassifier(BranchClassifier, Hybrid):
    """Give texts a label, or any number of tags, with a DAN beside a frozen transformer.

    It is nearly as accurate as a fine-tuned transformer, but reads each text only once, and needs
    only the ``onnx`` extra. A kernel ridge regression learns from the transformer's vectors, and
    a DAN from the n-grams. Their scores are added with factors that make the probabilities right
    on held-out rows. It takes all that ``DANClassifier`` takes. Of a frame, the transformer reads
    the text columns, joined.

    Parameters
    ----------
    embedder : transformer of texts, default=None
        What gives each text a dense vector. It is cloned and fitted without the labels, unless it
        is a ``FrozenEstimator``. None is ``SentenceBERTEmbedder(layers="all",
        backend="onnx-int8")``, whose model follows the texts' language.
    class_weight : "balanced", dict or None, default=None
        How much each label's rows count. "balanced" gives every class the same total. None gives
        more weight only to a class or tag with under 50 rows. The others are not for tags.
    ngram_range, char_ngram_range, min_count, tokenizer
        The DAN's features, as in ``DANClassifier``. Here ``tokenizer=None`` reads the
        transformer's word pieces, as "wordpiece" does, unless they lack many of the characters.
    vector_size, hidden_layer_sizes, linear_path
        The DAN's paths, as there.
    epochs, learning_rate, word_dropout, early_stopping, validation_fraction
        The DAN's training, as there.
    memory : path or joblib.Memory, default=None
        Keep each text's vector here, so that a grid search encodes it only once.
    n_jobs : int, default=None
        Threads. None takes every core, within the environment's limits. The model does not depend
        on it.
    random_state : int, generator or None, default=None
        Seeds the DAN, the held-out rows and the choice of the kernel's landmarks.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    classes_ : ndarray
        The labels. For tags, a frame's column names, or else the columns' numbers.
    threshold_ : float
        For tags only: the probability from which ``predict`` sets one. You may replace it.
    embedder_ : transformer
        The fitted embedder. A model whose rows had no text has none.
    column_kinds_ : dict
        For a frame of several columns, each one's kind.

    Examples
    --------
    >>> texts = ["My card is lost.", "Someone took my card.", "I want a refund.", "Refund it."]
    >>> model = HybridClassifier(random_state=0).fit(texts, ["card", "card", "refund", "refund"])
    >>> model.predict(["Give me the money back."]).tolist()
    ['refund']
    """


@parameters
class HybridRegressor(BranchRegressor, Hybrid):
    """Predict one number from a text, or several, with a DAN beside a frozen transformer.

    It works as ``HybridClassifier`` does, and takes all that ``DANRegressor`` takes. It needs the
    ``onnx`` extra.

    Parameters
    ----------
    embedder : transformer of texts, default=None
        What gives each text a dense vector. It is cloned and fitted without the targets, unless it
        is a ``FrozenEstimator``. None is ``SentenceBERTEmbedder(layers="all",
        backend="onnx-int8")``, whose model follows the texts' language.
    ngram_range, char_ngram_range, min_count, tokenizer
        The DAN's features, as in ``DANRegressor``. Here ``tokenizer=None`` reads the
        transformer's word pieces, as "wordpiece" does, unless they lack many of the characters.
    vector_size, hidden_layer_sizes, linear_path
        The DAN's paths, as there.
    epochs, learning_rate, word_dropout, early_stopping, validation_fraction
        The DAN's training, as there.
    memory : path or joblib.Memory, default=None
        Keep each text's vector here, so that a grid search encodes it only once.
    n_jobs : int, default=None
        Threads. None takes every core, within the environment's limits. The model does not depend
        on it.
    random_state : int, generator or None, default=None
        Seeds the DAN, the held-out rows and the choice of the kernel's landmarks.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    n_outputs_ : int
    embedder_ : transformer
        The fitted embedder. A model whose rows had no text has none.
    column_kinds_ : dict
        For a frame of several columns, each one's kind.

    Examples
    --------
    >>> texts = ["A wonderful film.", "I loved it.", "A terrible film.", "I hated it."]
    >>> model = HybridRegressor(random_state=0).fit(texts, [5, 5, 1, 1])
    >>> good, bad = model.predict(["Superb!", "Awful!"])
    >>> bool(good > bad)
    True
    """
