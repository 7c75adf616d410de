"""
Groups without labels
=====================

Which groups do my texts fall into? ``TextClusterer`` finds them, here by TF-IDF, with no download.
"""

import matplotlib.pyplot as plt
from sklearn.metrics import adjusted_mutual_info_score

from sklearn_sentemb import NgramVectorizer, TextClusterer
from sklearn_sentemb.datasets import load_docstrings
from sklearn_sentemb.evaluation import plot_clusters

frame = load_docstrings(as_frame=True).frame[:800]
model = TextClusterer(NgramVectorizer(), n_clusters=13, random_state=0).fit(frame.text)

for number, keywords in enumerate(model.keywords_):
    print(f"{(model.labels_ == number).sum():4} texts on {', '.join(keywords[:5])}")
agreement = adjusted_mutual_info_score(frame.subpackage, model.labels_)
print(f"Adjusted mutual information with the subpackages: {agreement:.2f}")

# %%
# On a map of the same vectors, most clusters have regions of their own.
plot_clusters(model, frame.text)
plt.show()
