"""
Search and duplicates
=====================

Which of my texts are nearest to a query, and which say the same twice? ``NearestTexts`` takes any
embedder. This one needs no download; ``StaticEmbedder()`` also knows words that the texts lack.
"""

import matplotlib.pyplot as plt
import numpy as np

from sklearn_sentemb import NearestTexts, SIFSentenceEmbedder
from sklearn_sentemb.datasets import load_docstrings

frame = load_docstrings(as_frame=True).frame
index = NearestTexts(SIFSentenceEmbedder(random_state=0)).fit(frame.text)

distances, rows = index.kneighbors(["design a digital lowpass filter"])
found = frame.iloc[rows[0]].assign(cosine=1 - distances[0])
print(found[["cosine", "name", "text"]].to_string(index=False, max_colwidth=60))

# %%
# Texts whose cosine reaches the threshold share a group.
groups = frame.groupby(index.duplicates(0.98)).name.agg(list)
for names in groups[groups.str.len() > 1][:8]:
    print(", ".join(names))

# %%
# A threshold depends on the embedder. To choose one, look at each text's nearest other text.
plt.hist(1 - np.ravel(index.kneighbors(n_neighbors=1)[0]), 50)
plt.axvline(0.98, color="black", linestyle=":")
plt.xlabel("cosine of the nearest other text")
plt.ylabel("texts")
plt.show()
