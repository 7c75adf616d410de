"""Migrations from format 3 (release 0.3) to format 4, by the name of the class."""

from . import command, dan, embedders, frames, similarity, tables

MIGRATIONS = {
    "Tokenizer": tables.tokenizer,
    "WordVectors": tables.word_vectors,
    "FrameVectorizer": frames.with_stand_ins,
    "DANClassifier": dan.estimator,
    "DANRegressor": dan.estimator,
    "SentenceBERTClassifier": embedders.transformer,
    "SentenceBERTEmbedder": embedders.transformer,
    "NearestTexts": similarity.nearest_texts,
    "ModelFile": command.model_file,
}
