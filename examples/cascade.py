"""
A transformer's accuracy, at a part of its cost
===============================================

A cascade lets the DAN answer the texts that it is sure of, and asks a tuned transformer about the
others. ``share`` says how many are passed on, and can be changed without training again.
"""

import time

import matplotlib.pyplot as plt
import pandas as pd

from sklearn_sentemb import CascadeClassifier, SentenceBERTClassifier
from sklearn_sentemb.datasets import load_docstrings

frame = load_docstrings(as_frame=True).frame
frame["text"] = frame.text.str.split().str[:12].str.join(" ")  # Short texts keep this quick.
train, test = frame[:400], frame[400:]

slow = SentenceBERTClassifier(epochs=2)
model = CascadeClassifier(slow=slow, random_state=0).fit(train.text, train.subpackage)
model.set_params(share=1).predict(["The first call loads the transformer."])

rows = {}
for share in (0, 0.1, 0.2, 0.3, 0.5, 0.75, 1):
    start = time.perf_counter()
    accuracy = model.set_params(share=share).score(test.text, test.subpackage)
    rows[share] = {
        "ms a text": 1000 * (time.perf_counter() - start) / len(test),
        "accuracy": accuracy,
    }
results = pd.DataFrame(rows).T.rename_axis("share")
print(results.round(3))

axes = results.plot("ms a text", "accuracy", marker="o", legend=False, ylabel="accuracy")
for share, point in results.iterrows():
    axes.annotate(f"{share:.0%}", point, (6, -10), textcoords="offset points")
plt.show()
