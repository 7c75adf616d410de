"""Which groups do my texts fall into, without labels?"""

from docstrings import load_docstrings
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.pipeline import make_pipeline

from sklearn_sentemb import SIFSentenceEmbedder

table = load_docstrings()
embedder = SIFSentenceEmbedder(normalize=True, random_state=0)
kmeans = KMeans(13, n_init=5, random_state=0)
clusters = make_pipeline(embedder, kmeans).fit_predict(table.text)

for number, distances in enumerate(kmeans.transform(embedder.transform(table.text)).T):
    print(f"{(clusters == number).sum():4} texts like: {table.text[distances.argmin()][:70]}")
agreement = adjusted_mutual_info_score(table.subpackage, clusters)
print(f"Adjusted mutual information with the subpackages: {agreement:.2f}")
