"""Migrations from format 3 (release 0.3) to format 4, by the name of the class."""

from collections.abc import Callable
from functools import partial

from ..._utils.arrays import State
from . import cascade, command, dan, embedders, frames, similarity, tables

MIGRATIONS: dict[str, Callable[[State], State]] = {
    "Tokenizer": tables.tokenizer,
    "WordVectors": tables.word_vectors,
    "FrameVectorizer": frames.with_stand_ins,
    "DANClassifier": dan.estimator,
    "DANRegressor": dan.estimator,
    "MeanEmbedder": embedders.pooling,
    "TfidfEmbedder": embedders.pooling,
    "SIFSentenceEmbedder": embedders.pooling,
    "PowerMeanEmbedder": embedders.pooling,
    "SentenceBERTClassifier": embedders.transformer,
    "SentenceBERTEmbedder": partial(embedders.transformer, layers=None),
    "CascadeClassifier": cascade.estimator,
    "NearestTexts": similarity.nearest_texts,
    "ModelFile": command.model_file,
}
