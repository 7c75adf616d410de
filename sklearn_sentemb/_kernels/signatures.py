"""The types that each kernel is called with, so that it can be compiled in advance.

A test fails if a kernel gets any others, as when an array is read-only in only some calls.
"""

from typing import Any

from numba import from_dtype, types
from numba.types import b1, f4, f8, i1, i2, i4, i8, none, u1, u2, u4, u8

from . import (
    bm25,
    compose,
    compounds,
    dan,
    lookup,
    means,
    merge,
    ngrams,
    pairs,
    parse,
    plan,
    random,
    read,
    reduce,
    scoring,
    sketch,
    tokens,
    unigrams,
    word2vec,
    word_pieces,
)


def _contiguous(kinds: tuple[Any, ...]) -> tuple[Any, ...]:
    """Every array is, so `f4[:, :]` stands for `f4[:, ::1]`."""
    return tuple(one.copy(layout="C") if isinstance(one, types.Array) else one for one in kinds)


def const(array: Any) -> Any:
    return array.copy(readonly=True)


def group(*kinds: Any) -> Any:
    return types.BaseTuple.from_types(_contiguous(kinds))


def named(kind: type, *fields: Any) -> Any:
    return types.BaseTuple.from_types(_contiguous(fields), kind)


_INDEX = named(lookup.Index, const(u4[:]), const(i8[:]), const(i4[:]))
_LEXICON = named(
    lookup.Lexicon, _INDEX, _INDEX, const(i4[:]), i8, b1, u8[:], const(u2[:, :]), const(u1[:])
)
_POSTINGS = named(
    bm25.Postings, const(u8[:]), const(i8[:]), const(i4[:]), const(f4[:]), const(f4[:])
)
_QUERIES = named(bm25.Queries, i8[:], i8[:], i8[:], f4[:])
_SPARSE = group(const(i8[:]), const(i4[:]), const(f4[:]))
_PLAN = named(plan.Plan, i4[:], i4[:], i4[:, :], i8[:], f4[:], u8[:], i4[:, :], i4[:, :], i1[:, :])
_SCRATCH = named(word2vec.Scratch, i8[:], f4[:, :], f4[:, :], f4[:, :], u4[:], f4[:])
_SHARE = named(merge.Share, i8, i8, i4[:], i4[:], i4[:])
_NETWORK = named(dan.Network, const(f4[:, :]), f4[:, :], f4[:, :], f4[:], const(i8[:]))
_BAGS = named(ngrams.Bags, i4[:], i8[:], i4[:], i8[:], i4[:], i8[:], i4[:, :])
_SCORING = (
    named(scoring.Features, i4[:], u8[:], f4[:, :], f4[:, :], f4[:], f8, *[group(i8, i8)] * 2),
    named(scoring.WordCache, i4[:], u8[:], i8[:], i4[:], f4[:], f4[:, :], i8[:], i8[:]),
    named(scoring.Scratch, i4[:], i4[:], f4[:], f4[:, :], f4[:, :], u8[:], i4[:], i4[:]),
)
_TOTALS = named(scoring.Totals, f4[:, :], f8[:, :], i8[:, :])
_TABLES = const(f4[:, :]), const(i2[:, :]), const(i1[:, :])

_DECLARED: dict[Any, list[tuple[Any, ...]]] = {
    bm25.all_scores: [(_POSTINGS, _QUERIES, f8, f4[:, :])],
    bm25.best_scores: [(_POSTINGS, _QUERIES, f8, i8, const(b1[:]), f4[:], group(f4[:, :],
        i8[:, :]))],
    bm25.find_terms: [(_POSTINGS, u8[:], i8[:, :], i8[:])],
    bm25.list_terms: [(named(bm25.WordTerms, i8[:], u8[:], f4[:], u1[:]), i4[:], i8[:], f8,
        group(u8[:], f4[:], i8[:]))],
    bm25.most_terms: [(i8[:], i4[:])],
    bm25.weigh_terms: [(i8[:], i8[:], i8, f8, f4[:])],
    bm25.sparse_products: [(_SPARSE, _SPARSE, const(i8[:, :]), f4[:], f4[:, :])],
    compose.approach: [(f4[:, :], i8[:], i4[:], i8[:], f8, f4[:, :], f4[:, :])],
    compose.train_composed: [(_PLAN, i8, named(compose.Parts, i4[:], i8[:], b1[:]), f4[:, :],
        _SHARE, f4[:, :], _SCRATCH, named(compose.Composed, f4[:, :], f4[:, :], i4[:], i8[:], i4[:],
        i8[:], i4[:]), i8, b1, b1)],
    compounds.join: [(_LEXICON, const(u4[:]), const(u4[:]), i8[:, :], i8[:], const(u1[:]), b1,
        i4[:], u4[:, :])],
    compounds.join_at_marks: [(const(u4[:]), i8[:, :], i8[:], const(u1[:]), group(const(u4[:]),
        const(u4[:])))],
    compounds.mark_joints: [(const(u4[:]), i8[:, :], const(u1[:]), u1[:])],
    dan.dual_coordinate_descent: [(named(dan.Problem, f4[:], i4[:], i4[:], f4[:, :], f4[:, :],
        f4[:], f4[:, :]), i8[:], f4[:, :], f8, f4[:, :], f4[:, :])],
    dan.predict: [(_NETWORK, _BAGS, i8[:], i8, f4[:, :], i8[:], f4[:, :], f4[:, :])],
    dan.train: [(_NETWORK, group(f4[:], f4[:]), _BAGS, i8[:], f4[:, :], i8, group(f8, f8, f8), i8,
        group(group(u4[:], u4[:]), f4[:, :], f4[:, :]))],
    lookup.find: [(_INDEX, const(u4[:]), i8[:, :], i4[:])],
    lookup.intern: [(named(lookup.Index, u4[:], i8[:], i4[:]), u8[:], i8, const(u4[:]), i8[:, :],
        i4[:])],
    lookup.match: [(_LEXICON, const(u4[:]), const(u4[:]), i8[:, :], i8[:], const(u1[:]), b1, u4[:],
        i4[:], i8[:, :], i8[:])],
    means.centre_rows: [(f4[:, :], const(f4[:]))],
    means.mean_of_known: [(rows, const(f4[:]), i4[:], i8[:], const(f4[:]), f4[:], f4[:], f8[:],
        f4[:, :]) for rows in _TABLES],
    means.scale_rows: [(f4[:, :], f8)],
    means.weighted_means: [(rows, const(f4[:]), i4[:], i8[:], const(f4[:]), f4[:], f8[:], f4[:, :])
        for rows in _TABLES],
    merge.give_back: [(f4[:, :], _SHARE, i8, i8)],
    merge.keep_changes: [(f4[:, :], _SHARE)],
    merge.merge: [(f4[:, :], i8[:], i8, i8)],
    merge.redirect: [(f4[:, :], _SHARE, i4[:])],
    ngrams.add_counts: [(i4[:], i8[:], f8[:], f8[:]), (i4[:], i4[:], f4[:], f4[:])],
    ngrams.add_counts_by_output: [(i4[:], i4[:], _SPARSE, f4[:], f4[:, :])],
    ngrams.add_pretrained: [(_BAGS, i8[:], const(f4[:, :]), f4[:, :])],
    ngrams.bracket: [(const(u4[:]), i8[:, :], u1[:], i8[:])],
    ngrams.hash_ngrams: [(const(u4[:]), i8[:], i8, i8, u8[:], i8[:])],
    ngrams.hash_subwords: [(const(u1[:]), i8[:], i8, i8, i8, i4[:], i8[:])],
    ngrams.hash_texts: [(const(i4[:]), i8[:], u8[:])],
    ngrams.interleave: [(i4[:], i8[:], i8, i4[:], i8[:])],
    ngrams.measure: [(_BAGS, i8[:])],
    ngrams.number_hashes: [(i4[:], u8[:], i8, const(u8[:]), b1, i4[:])],
    ngrams.renumber: [(i4[:], i8[:], i4[:])],
    ngrams.share_out: [(_SPARSE, _SPARSE, i8[:], f4[:, :], f4[:])],
    ngrams.weigh: [(_BAGS, named(ngrams.Weighting, i4[:], f8[:], f4[:]), i8[:],
        from_dtype(ngrams.TERM)[:], f8[:], group(f4[:], i4[:], i4[:]))],
    pairs.align: [(i4[:], const(i8[:]), f4[:, :], group(i8[:], f4[:, :]), f4[:], f4[:])],
    pairs.overlap: [(i4[:], i8[:], i4[:], i8[:], f8[:], i8[:], f8[:, :])],
    parse.parse_rows: [(const(u1[:]), i8[:, :], f4[:, :], i8[:])],
    plan.build_aliases: [(f8[:], i4[:])],
    plan.draw_noise: [(_PLAN, i8, i8, i8, f4[:], i4[:, :])],
    plan.follow_paths: [(_PLAN, i8, named(plan.Paths, i8[:], i4[:, :], i1[:, :]))],
    plan.measure_depths: [(i4[:], i4[:], i4[:])],
    plan.sample_windows: [(const(i4[:]), named(plan.Slices, i8[:], i8[:], i8[:], f4[:], u8[:]),
        f4[:], i8, b1, _PLAN)],
    random.fill_uniform: [(i8[:], f8, f4[:, :])],
    read.read_ids: [(_LEXICON, named(read.ReadSettings, const(u1[:]), const(u4[:]), i8, b1, b1, b1),
        const(u4[:]), i8[:], u4[:, :], u4[:, :], i8[:, :, :], i4[:], i8[:])],
    reduce.power_mean: [(f8, const(f4[:, :]), const(f4[:, :]), i4[:], i8[:], f8[:, :], f4[:, :],
        i8)],
    reduce.reduce: [(f8[:], const(f4[:, :]), const(f4[:, :]), i4[:], f4[:], i8[:], f4[:, :], f8[:],
        f4[:, :], i8)],
    reduce.remove_components: [(f4[:, :], f4[:, :], f4[:], f4[:, :], f4[:, :])],
    scoring.add_cells: [(*_SCORING, f8, group(u8[:], i8[:], f8[:]), i4[:], _TOTALS)],
    scoring.add_texts: [(*_SCORING, u8, f8, group(const(u4[:]), i8[:, :]), i4[:], b1[:], i8[:], i8,
        _TOTALS)],
    scoring.finish: [(_NETWORK, f8, f4[:, :], f4[:, :], f4[:, :], _TOTALS)],
    tokens.fold: [(const(u4[:]), i8[:, :], const(u4[:]), const(u1[:]), u4[:])],
    tokens.lower_titles: [(const(u4[:]), const(u4[:]), i8[:, :], i8[:], const(u1[:]), u4[:])],
    tokens.spell: [(group(u4[:], i8[:]), i4[:], i8[:], u4[:], i8[:])],
    tokens.split: [(const(u4[:]), i8[:], const(u1[:]), i8, i8[:, :], i8[:])],
    tokens.squeeze: [(u4[:], u4[:], i8[:, :])],
    tokens.substitute: [(const(u4[:]), i8[:], const(u4[:]), u4[:], b1[:])],
    tokens.write_keys: [(const(u4[:]), i8[:, :], const(u2[:, :]), u4[:], i8[:])],
    unigrams.add_pieces: [(i8[:, :], const(u4[:]), i8[:])],
    word2vec.train_bag: [(_PLAN, i8, i8, f4[:, :], f4[:, :], f4[:, :], _SCRATCH, b1, b1, none)],
    word2vec.train_documents: [(_PLAN, i8, f4[:, :], f4[:, :], _SCRATCH, b1, b1)],
    word2vec.train_skip_gram: [(_PLAN, i8, i8, f4[:, :], f4[:, :], _SCRATCH, b1)],
    word_pieces.publish: [(i4[:], i8[:, :])],
    word_pieces.overlap_rows: [(i4[:, :], i4[:], b1[:], i4[:])],
    word_pieces.recall: [(named(word_pieces.Trie, i4[:], u1[:], group(i8, i8)),
        named(unigrams.Unigrams, i8[:, :], f8[:], u4[:]), const(u1[:]), i4[:], i8[:], i8[:, :],
        named(unigrams.Lattice, u4[:], f8[:], i8[:, :]), named(word_pieces.Memory, i4[:], i8[:]),
        const(u1[:]))],
    sketch.add_buckets: [(i4[:], i8[:], f4[:], f4[:, :])],
    sketch.ngram_buckets: [(const(u4[:]), i8[:, :], i8[:], u1[:], i4[:], i8[:])],
    word_pieces.write_records: [(i8[:], i8, const(u1[:]), const(u1[:]), i4[:], i8[:], i8[:, :])],
}  # fmt: skip
SIGNATURES = {kernel: list(map(_contiguous, found)) for kernel, found in _DECLARED.items()}
