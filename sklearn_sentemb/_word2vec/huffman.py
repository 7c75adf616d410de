"""The binary tree of the hierarchical softmax.

Leaves and inner nodes each have a link, 2 * parent + code bit, or ROOT. A parent's number is
always below its children's, so the busiest nodes come first and every path ends.
"""

from collections import deque
from collections.abc import Iterator

import numpy as np

from .._kernels.plan import BLOCK, Paths
from .._utils.arrays import offsets_of, within
from .._utils.typing import Array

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


def grow_tree(tree: Tree, counts: Array) -> Tree:
    """Admit new words by forking the rarest leaves, so that trained nodes keep their meaning."""
    leaf_links, node_links = tree[0].tolist(), tree[1].tolist()
    hosts = deque(np.argsort(counts[: len(leaf_links)], kind="stable").tolist())
    for word in range(len(leaf_links), len(counts)):
        host, node = hosts.popleft(), len(node_links)
        node_links.append(leaf_links[host])
        leaf_links[host] = 2 * node
        leaf_links.append(2 * node + 1)
        hosts.extend([word, host])
    return np.array(leaf_links, np.int32), np.array(node_links, np.int32)


def trace_paths(tree: Tree) -> Paths:
    """Follow the links from every leaf. It checks them too, since a stored tree may be damaged."""
    leaf_links, node_links = tree
    if not (
        within(leaf_links, ROOT, 2 * len(node_links))
        and within(node_links, ROOT, 2 * len(node_links))
        and (node_links >> 1 < np.arange(len(node_links))).all()
    ):
        raise ValueError("The stored Huffman tree is damaged.")

    def levels() -> Iterator[tuple[Array, Array]]:
        words, links = np.arange(len(leaf_links)), leaf_links
        while len(words := words[links != ROOT]):
            yield words, (links := links[links != ROOT])
            links = node_links[links >> 1]

    depths = np.zeros(len(leaf_links), np.int64)
    for words, _ in levels():
        depths[words] += 1
    starts = offsets_of(-(-depths // BLOCK))
    targets, signs = (np.zeros(starts[-1] * BLOCK, dtype) for dtype in (np.int32, np.int8))
    for level, (words, links) in enumerate(levels()):
        places = starts[words] * BLOCK + level
        targets[places], signs[places] = links >> 1, 1 - 2 * (links & 1)
    return Paths(starts, targets.reshape(-1, BLOCK), signs.reshape(-1, BLOCK))
