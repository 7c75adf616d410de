"""
Groups without labels
=====================

Which groups do my texts fall into? k-means finds them among SIF vectors.
"""

import matplotlib.pyplot as plt
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.pipeline import make_pipeline

from sklearn_sentemb import SIFSentenceEmbedder
from sklearn_sentemb.datasets import load_docstrings
from sklearn_sentemb.evaluation import plot_texts

frame = load_docstrings(as_frame=True).frame
embedder = SIFSentenceEmbedder(normalize=True, random_state=0)
kmeans = KMeans(13, n_init=5, random_state=0)
clusters = make_pipeline(embedder, kmeans).fit_predict(frame.text)

for number, distances in enumerate(kmeans.transform(embedder.transform(frame.text)).T):
    print(f"{(clusters == number).sum():4} texts like: {frame.text[distances.argmin()][:70]}")
agreement = adjusted_mutual_info_score(frame.subpackage, clusters)
print(f"Adjusted mutual information with the subpackages: {agreement:.2f}")

# %%
# On a map of the same vectors, most subpackages have regions of their own.
plot_texts(embedder, frame.text[:800], frame.subpackage[:800])
plt.show()
