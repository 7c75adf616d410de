"""The binary tree of the hierarchical softmax.

Leaves and inner nodes each have a link, 2 * parent + code bit, or ROOT. A parent's number is
always below its children's, so the busiest nodes come first and every path ends.
"""

import heapq
import math
from collections import deque
from collections.abc import Iterator

import numpy as np

from .._kernels.plan import BLOCK, Paths, measure_depths
from .._kernels.simd import LANES
from .._utils.arrays import Array, offsets_of, within

ROOT = -1
Tree = tuple[Array, Array]  # The leaves' links, and the nodes'.


def build_tree(counts: Array) -> Tree:
    """Huffman's algorithm, with two queues."""
    n_words = len(counts)
    links = [ROOT] * (2 * n_words - 1)
    order = np.argsort(counts, kind="stable")
    leaves = deque(zip(counts[order].tolist(), order.tolist(), strict=True))
    nodes: deque[tuple[int, int]] = deque()
    for node in reversed(range(n_words - 1)):
        weight = 0
        for bit in (0, 1):
            lighter = leaves if leaves and (not nodes or leaves[0][0] <= nodes[0][0]) else nodes
            count, child = lighter.popleft()
            links[child] = 2 * node + bit
            weight += count
        nodes.append((weight, n_words + node))
    return np.array(links[:n_words], np.int32), np.array(links[n_words:], np.int32)


def checked_tree(tree: Tree | None, n_words: int) -> Tree:
    """For a stored tree, which may be damaged."""
    if tree is None or tuple(map(np.shape, tree)) != ((n_words,), (n_words - 1,)):
        raise ValueError("The stored Huffman tree does not fit the vocabulary.")
    leaf_links, node_links = (np.array(links, np.int32) for links in tree)
    if not (
        within(leaf_links, ROOT, 2 * len(node_links))
        and within(node_links, ROOT, 2 * len(node_links))
        and (node_links >> 1 < np.arange(len(node_links))).all()
    ):
        raise ValueError("The stored Huffman tree is damaged.")
    return leaf_links, node_links


def leaf_depths(tree: Tree) -> Array:
    depths, node_depths = (np.empty(len(links), np.int32) for links in tree)
    measure_depths(tree[1], node_depths, node_depths)
    measure_depths(tree[0], node_depths, depths)
    return depths


def grow_tree(tree: Tree, counts: Array) -> Tree:
    """Admit new words by forking leaves, so that trained nodes keep their meaning.

    The leaf to fork is the one that stands highest for its count: count * 2**depth is least.
    That is never above the sum of all counts, so no path gets much longer than its logarithm.
    The tree may be a `subtree`.
    """
    n_old, n_new = len(tree[0]), len(counts) - len(tree[0])
    if not n_new:
        return tree
    depths = np.pad(leaf_depths(tree), (0, n_new))
    leaf_links, node_links = (np.pad(links, (0, n_new)) for links in tree)
    costs = np.log2(counts[:n_old] + 1) + depths[:n_old]
    cheapest = np.argpartition(costs, min(n_new, n_old) - 1)[:n_new]
    hosts = sorted(zip(costs[cheapest].tolist(), cheapest.tolist(), strict=True))
    for word in range(n_old, len(counts)):
        (cost, host), node = heapq.heappop(hosts), len(tree[1]) + word - n_old
        node_links[node] = leaf_links[host]
        leaf_links[host], leaf_links[word] = 2 * node, 2 * node + 1
        depths[host] = depths[word] = depths[host] + 1
        heapq.heappush(hosts, (cost + 1, host))
        heapq.heappush(hosts, (math.log2(counts[word] + 1) + int(depths[word]), word))
    return leaf_links, node_links


def subtree(tree: Tree, words: Array) -> tuple[Tree, Array]:
    """The paths of some words as a tree of their own, and the nodes that it has."""
    leaf_links, node_links = tree
    levels, links = [np.zeros(0, np.int32)], leaf_links[words]
    while len(parents := np.unique(links[links != ROOT] >> 1)):
        levels.append(parents)
        links = node_links[parents]
    nodes = np.unique(np.concatenate(levels))

    def renumbered(links: Array) -> Array:
        numbers = 2 * np.searchsorted(nodes, links >> 1) + (links & 1)
        return np.where(links == ROOT, ROOT, numbers).astype(np.int32)

    return (renumbered(leaf_links[words]), renumbered(node_links[nodes])), nodes


def in_whole_tree(links: Array, nodes: Array) -> Array:
    """The links of a `subtree` that has these nodes, by the numbers of the whole."""
    whole = links.copy()
    whole[links != ROOT] = 2 * nodes[links[links != ROOT] >> 1] + (links[links != ROOT] & 1)
    return whole


def trace_paths(tree: Tree) -> Paths:
    """Follow the links from every leaf."""
    leaf_links, node_links = tree

    def levels() -> Iterator[tuple[Array, Array]]:
        words, links = np.arange(len(leaf_links)), leaf_links
        while len(words := words[links != ROOT]):
            yield words, (links := links[links != ROOT])
            links = node_links[links >> 1]

    starts = offsets_of(-(-leaf_depths(tree) // BLOCK))
    # Any node can pad a block. These are rare, since two updates of a row wait for each other.
    padding = (-1 - np.arange(BLOCK, dtype=np.int32)) % max(len(node_links), 1)
    targets, signs = np.tile(padding, starts[-1]), np.zeros(starts[-1] * BLOCK, np.int8)
    for level, (words, links) in enumerate(levels()):
        places = starts[words] * BLOCK + level
        targets[places], signs[places] = links >> 1, 1 - 2 * (links & 1)
    signs = np.pad(signs.reshape(-1, BLOCK), ((0, 0), (0, LANES - BLOCK)))
    return Paths(starts, targets.reshape(-1, BLOCK), signs)
