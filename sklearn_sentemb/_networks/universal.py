"""The Universal Sentence Encoder: one encoder, trained on several tasks at once."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from .._base.embedder import PAIR_FEATURES
from .._base.estimator import parameters
from .._base.targets import class_numbers, classes_of, read_labels
from .._text.containers import Text, check_has_texts, number_distinct, read_columns, read_texts
from .._utils.arrays import Array
from .._utils.errors import require, warn
from .._utils.params import AUTO, auto, integer, options
from ..exceptions import UnusedRowsWarning
from .context import ContextNetwork, RunningText, running_text

_HEAD_UNITS = 128
_TASKS_FORM = 'tasks must be a dict with "nli": (pairs, labels), "responses": pairs, or both.'


class _Tasks:
    """Collects the texts of all tasks in one list, and how to make each task's objective."""

    def __init__(self) -> None:
        self.texts: list[Text] = []
        self.makers: dict[str, Callable[[Any, Any], Any]] = {}

    def _add(self, texts: list[Text], width: int) -> Array:
        check_has_texts(texts)
        if self.texts and isinstance(self.texts[0], str) != isinstance(texts[0], str):
            raise ValueError("Pass every task's texts in the same form: strings, or token lists.")
        self.texts += texts
        return np.arange(len(self.texts) - len(texts), len(self.texts)).reshape(-1, width)

    def add_neighbours(self, text: RunningText) -> None:
        """This comes first, since its objective reads the first sentences."""
        from .._torch.context_objectives import SharedNeighbours

        self._add(text.sentences, 1)
        self.makers["neighbours"] = lambda encoder, sentences: SharedNeighbours(
            encoder, sentences, text.documents
        )

    def add_labelled(self, name: str, texts: list[Text], width: int, y: Any) -> None:
        from .._torch.objectives import Classification, Head

        columns = self._add(texts, width)
        labels = read_labels(y, len(columns))
        classes, features = classes_of(labels), list(PAIR_FEATURES) if width == 2 else []
        self.makers[name] = lambda encoder, sentences: Classification(
            encoder,
            sentences,
            columns,
            Head(encoder.size, len(classes), features, hidden=min(encoder.size, _HEAD_UNITS)),
            class_numbers(labels, classes),
        )

    def add_responses(self, texts: list[Text]) -> None:
        from .._torch.objectives import Contrastive, Residual

        columns = self._add(texts, 2)
        self.makers["responses"] = lambda encoder, sentences: Contrastive(
            encoder, sentences, columns, number_distinct(self.texts)[1], Residual(encoder.size)
        )


@parameters
class UniversalSentenceEmbedder(ContextNetwork):
    """Embed texts with one encoder trained on several tasks at once (Cer et al., 2018).

    It ships no weights: it is not Google's model. It needs the ``neural`` extra. The tasks are
    whichever ``fit`` is given: neighbouring sentences, response selection, natural language
    inference, and labels on single texts.

    Departures from the paper: the vector begins with a bag, the centred sum of the table's vectors
    under a learnt weight for each word. The encoder tunes its copy of that table, in which a
    missing word gets a hashed vector. The DAN's layers are residual and its bigrams hashed; the
    Transformer normalises before each block. Candidates are scored by cosine, times 20 for
    responses and 10 for neighbours, and sentences within three places are never wrong answers. The
    paper has 512 units, six Transformer layers, and training text from the web.

    Parameters
    ----------
    vectors : path, WordVectors, KeyedVectors, mapping, estimator or None, default=None
        The word vectors to start from. None first trains word2vec on the same text. An estimator
        that yields ``word_vectors_`` is cloned and fitted on the same texts, unless it is frozen.
    encoder : {"dan", "transformer"}, default="dan"
        "dan" sums words and hashed bigrams, so its cost is linear in a text's length; the
        Transformer's is quadratic.
    hidden_size : int or "auto", default="auto"
        The length of a text's vector. "auto" is the table's width for the bag, and 64 for the
        encoder. Of a number, the bag takes at most half.
    n_layers : int or "auto", default="auto"
        "auto" is 4 feed-forward layers, or 2 Transformer layers.
    context : {"auto", "sentences", "rows"}, default="auto"
        What a neighbour is. "sentences" splits each row and stays inside it. "rows" takes
        consecutive rows, an empty row ending a document. "auto" picks the first if half the rows or
        more hold several sentences, else the second, with a warning; it skips this task rather than
        rely on the rows' order, if there is another task.
    epochs : int or "auto", default="auto"
        "auto" is about 2,500 steps, in 1 to 20 epochs.
    batch_size : int, default=128
        Examples in each step of training.
    learning_rate : float, default=0.002
        AdamW's peak rate. It rises for a tenth of the steps, then falls linearly.
    vector_size : int, default=128
        The size of the word2vec vectors, without ``vectors``.
    min_count : int or "auto", default="auto"
        Nothing is learnt for rarer words, nor for any but the 20,000 most frequent. "auto" is 1
        below 20,000 tokens, else 2. Without ``vectors``, word2vec gets it too.
    max_length : int, default=200
        The most tokens that the network reads at once.
    long_texts : {"chunk", "cut"}, default="chunk"
        "chunk" reads a longer text in consecutive windows, and takes their mean, weighted by
        length. "cut" keeps its start, with a warning.
    early_stopping : bool, default=False
        Keep the epoch with the best validation loss, and stop after three worse ones.
    validation_fraction : float, default=0.1
        The share of the examples that ``early_stopping`` sets aside.
    tokenizer : "whitespace", "jieba", Tokenizer, callable or None, default=None
        What cuts a text. None takes the settings that ``vectors`` were trained with, else a default
        ``Tokenizer``.
    normalize : bool, default=False
        Scale each row of ``transform`` to length 1.
    memory : path or joblib.Memory, default=None
        Keep the table that an estimator in ``vectors`` trains here, for other fits on the same
        texts.
    device : str, default="auto"
        A PyTorch device. "auto" takes a GPU if there is one. A stored model opens on any device.
    n_jobs : int, default=None
        PyTorch's threads; None takes its own number. Both stay within the environment's limits.
        On a CPU, a seed gives the same model for the same number of threads.
    random_state : int, generator or None, default=None
        Seeds the first weights, the order of the examples and any dropout.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    tasks_ : list of str
        Those trained on, from "neighbours", "labels", "nli" and "responses".
    loss_curve_, validation_loss_curve_ : list of float

    Examples
    --------
    Train once, and reuse the encoder in any pipeline without training it again:

    >>> from sklearn.frozen import FrozenEstimator
    >>> replies = [("How are you?", "Fine."), ("Where is it?", "Here.")]
    >>> model = UniversalSentenceEmbedder(hidden_size=8)
    >>> model.fit(["It rained. We read."], tasks={"responses": replies}).tasks_
    ['neighbours', 'responses']
    >>> FrozenEstimator(model).transform(["It rained."]).shape
    (1, 8)
    """

    _rules = {
        "encoder": options("dan", "transformer"),
        "n_layers": AUTO | integer(1, 100),
        "batch_size": integer(3),
    }
    _architecture = "universal"

    _: KW_ONLY
    encoder: str = "dan"
    n_layers: int | str = "auto"
    batch_size: int = 128

    def fit(self, X: Any, y: Any = None, tasks: Mapping[str, Any] | None = None) -> Self:
        """Learn from every task that is given.

        Parameters
        ----------
        X : iterable of texts
            Running text, or the texts that ``y`` labels. It may be empty if there are ``tasks``.
        y : array-like of class labels, default=None
        tasks : dict, default=None
            ``{"nli": (pairs, labels), "responses": pairs}``, or either alone. Cross-validation
            does not slice them.
        """
        with self._fitting(X):
            require(*self._extra)
            collected = self._collect(list(read_texts(X)), y, {} if tasks is None else tasks)
            self.tasks_ = list(collected.makers)
            config = {
                "encoder": self.encoder,
                "n_layers": auto(self.n_layers, 4 if self.encoder == "dan" else 2),
            }

            def objectives(network: Any, sentences: Any) -> Any:
                return [make(network["encoder"], sentences) for make in collected.makers.values()]

            self._learn(collected.texts, config, objectives)
        return self

    def _collect(self, texts: list[Text], y: Any, tasks: Any) -> _Tasks:
        if not isinstance(tasks, Mapping) or not tasks.keys() <= {"nli", "responses"}:
            raise ValueError(_TASKS_FORM)
        collected = _Tasks()
        if texts or not tasks:
            check_has_texts(texts)
            if text := running_text(texts, self.context, optional=y is not None or bool(tasks)):
                collected.add_neighbours(text)
            elif y is None:
                warn(
                    f"The {len(texts)} rows of X have no labels, and most hold one sentence, so "
                    'they are not used. If they are running text, set context="rows".',
                    UnusedRowsWarning,
                )
        if y is not None:
            collected.add_labelled("labels", texts, 1, y)
        if "nli" in tasks:
            if not isinstance(tasks["nli"], tuple | list) or len(tasks["nli"]) != 2:
                raise ValueError(_TASKS_FORM)
            collected.add_labelled("nli", read_columns(tasks["nli"][0], 2), 2, tasks["nli"][1])
        if "responses" in tasks:
            collected.add_responses(read_columns(tasks["responses"], 2))
        return collected
