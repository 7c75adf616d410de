"""Migrations from format 3 (release 0.3) to format 4, by the name of the class."""

from . import command, dan, embedders, frames, similarity, tables

MIGRATIONS = {
    "FrameVectorizer": frames.with_stand_ins,
    **command.MIGRATIONS,
    **dan.MIGRATIONS,
    **embedders.MIGRATIONS,
    **similarity.MIGRATIONS,
    **tables.MIGRATIONS,
}
