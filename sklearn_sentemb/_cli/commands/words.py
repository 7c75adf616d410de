"""sentemb train and sentemb neighbors"""

import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from difflib import get_close_matches

from ..._text.files import TextFiles
from ..._vectors.word_vectors import WordVectors
from ..._word2vec.word2vec import Word2VecVectorizer
from .. import options
from ..inputs import note
from ..methods import training_settings
from ..sheets.text_formats import FASTTEXT_LABEL
from ..sheets.writer import check_target


class _UnlabelledFiles(TextFiles):
    """A corpus without fastText's labels, which are no words."""

    _has_warned = False

    def __iter__(self) -> Iterator[str]:
        for line in super().__iter__():
            if (has_label := "__label__" in line) and not self._has_warned:
                warnings.warn("fastText's __label__ words were left out.", stacklevel=1)
                self._has_warned = True
            yield FASTTEXT_LABEL.sub("", line) if has_label else line


def add_train(parser: ArgumentParser) -> None:
    parser.add_argument("corpus", nargs="+", help="files or folders, with one text a line")
    parser.add_argument("-o", "--output", required=True, help=".txt, .vec, .bin or .sentemb")
    parser.add_argument("--encoding", help="default: UTF-8")
    group = parser.add_argument_group("settings of Word2VecVectorizer, with its defaults")
    group.add_argument("--architecture", choices=["skipgram", "cbow"])
    group.add_argument("--loss", choices=["negative", "hierarchical", "softmax"])
    group.add_argument("--tokenizer", choices=["whitespace", "jieba"])
    for name in ("vector-size", "window", "negative", "min-count", "epochs"):
        group.add_argument(f"--{name}", type=int, metavar="N")
    for name in ("subsample", "learning-rate"):
        group.add_argument(f"--{name}", type=float, metavar="X")
    group.add_argument(
        "--subwords", action="store_true", help="give any word a vector, as fastText"
    )
    group.add_argument("--phrases", action="store_true", help="learn words such as new_york")
    options.add_training(parser)


def add_neighbors(parser: ArgumentParser) -> None:
    parser.add_argument("vectors", help="a file of word vectors")
    parser.add_argument("word")
    parser.add_argument("-n", type=int, default=10, help="how many (default: 10)")
    parser.add_argument("--limit", type=int, help="read only so many words")
    parser.add_argument("--encoding", help="default: UTF-8")
    parser.add_argument("--member", help="the file to read from a zip")


def train(args: Namespace) -> None:
    corpus = _UnlabelledFiles(args.corpus, args.encoding)
    check_target(args.output, corpus.files)
    model = Word2VecVectorizer(**training_settings(args))
    given = {name: value for name, value in vars(args).items() if value is not None}
    model.set_params(**{name: given[name] for name in given.keys() & model.get_params().keys()})
    if args.subwords:
        model.set_params(char_ngram_range=(3, 6))
    table = model.fit(corpus).word_vectors_
    table.save(args.output)
    summary = f"{len(table):,} words of {table.vectors.shape[1]} dimensions"
    note(f"Saved {summary} to {args.output}.")


def neighbors(args: Namespace) -> None:
    table = WordVectors.load(args.vectors, args.limit, encoding=args.encoding, member=args.member)
    try:
        found = table.most_similar(args.word, args.n)
    except KeyError:
        close = get_close_matches(args.word, table.words[:100_000])
        hint = f" Did you mean {' or '.join(map(repr, close))}?" if close else ""
        raise ValueError(f"{args.word!r} is not in {args.vectors}.{hint}") from None
    for neighbour, cosine in found:
        print(f"{neighbour}\t{cosine:.4f}")
