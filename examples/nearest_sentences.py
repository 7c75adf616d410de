"""Which of my texts are nearest to a query?"""

from docstrings import load_docstrings
from sklearn.neighbors import NearestNeighbors

from sklearn_sentemb import SIFSentenceEmbedder

table = load_docstrings()
embedder = SIFSentenceEmbedder(random_state=0)
index = NearestNeighbors(metric="cosine").fit(embedder.fit_transform(table.text))

distances, rows = index.kneighbors(embedder.transform(["design a digital lowpass filter"]))
found = table.iloc[rows[0]].assign(cosine=1 - distances[0])
print(found[["cosine", "name", "text"]].to_string(index=False, max_colwidth=60))
