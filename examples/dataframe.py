"""
Text beside numbers
===================

How do I combine a column of text with numeric columns?
"""

import matplotlib.pyplot as plt
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import ConfusionMatrixDisplay
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_sentemb import Doc2VecTransformer
from sklearn_sentemb.datasets import load_docstrings

train, test = train_test_split(load_docstrings(as_frame=True).frame, random_state=0)
columns = make_column_transformer(
    (Doc2VecTransformer(100, random_state=0), "text"), ("passthrough", ["n_lines"])
).set_output(transform="pandas")
model = make_pipeline(columns, StandardScaler(), LogisticRegression(C=0.1, max_iter=300))
accuracy = model.fit(train, train.subpackage).score(test, test.subpackage)
print(columns.transform(test).iloc[:3, -2:])
print(f"Held-out accuracy: {accuracy:.3f}")

ConfusionMatrixDisplay.from_estimator(model, test, test.subpackage, xticks_rotation="vertical")
plt.tight_layout()
plt.show()
