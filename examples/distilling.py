"""
Few labels
==========

What if I have a few labels, but many texts? ``StaticEmbedder`` distils a transformer into static
embeddings on those texts, without labels. This needs the ``onnx`` extra, and downloads
all-MiniLM-L6-v2.
"""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.frozen import FrozenEstimator

from sklearn_sentemb import DANClassifier, StaticEmbedder
from sklearn_sentemb.datasets import load_docstrings
from sklearn_sentemb.evaluation import compare

frame = load_docstrings(as_frame=True).frame
frame["text"] = frame.text.str.split(". ", regex=False).str[0]  # First sentences.
frame = frame.drop_duplicates("text")
train, test = frame[:800], frame[800:]

# Only this step runs the transformer. Frozen, the embedder then serves every fit.
fast = FrozenEstimator(StaticEmbedder(random_state=0).fit(train.text))
methods = {"dan": "dan", "static-dan": DANClassifier(vectors=fast, random_state=0)}

scores = {}
for n_labels in (2, 4, 8, 16):
    few = train.groupby("subpackage").head(n_labels)
    result = compare(few.text, few.subpackage, methods, test=(test.text, test.subpackage))
    scores[n_labels] = result.score
accuracy = pd.DataFrame(scores).T
print(accuracy.round(3))

accuracy.plot(marker="o", xlabel="labelled texts in each class", ylabel="accuracy")
plt.show()
