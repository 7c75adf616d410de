"""
Train once, then freeze
=======================

How do I train an encoder on unlabelled text, store it, and reuse it in a search? This needs the
``neural`` extra.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import matplotlib.pyplot as plt
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline

from sklearn_sentemb import QuickThoughtsEmbedder
from sklearn_sentemb.datasets import load_docstrings
from sklearn_sentemb.evaluation import plot_loss_curve

table = load_docstrings(as_frame=True).frame
unlabelled, labelled = train_test_split(table, test_size=0.3, random_state=0)
encoder = QuickThoughtsEmbedder(hidden_size=64, context="sentences", max_length=500, epochs=4)
encoder.set_params(normalize=True, random_state=0).fit(unlabelled.text)

with TemporaryDirectory() as folder:
    joblib.dump(encoder, Path(folder, "encoder.joblib"))
    frozen = FrozenEstimator(joblib.load(Path(folder, "encoder.joblib")))

pipeline = make_pipeline(frozen, LogisticRegression(max_iter=300))
search = GridSearchCV(pipeline, {"logisticregression__C": [1, 10]}, cv=3)
accuracy = search.fit(labelled.text, labelled.subpackage).best_score_
print(f"Cross-validated accuracy: {accuracy:.3f}")

plot_loss_curve(encoder)
plt.show()
