"""
Which method should I pick?
===========================

``compare`` cross-validates methods beside a strong TF-IDF. Here they tell a docstring's subpackage,
without any download.
"""

import sys

from sklearn_sentemb.datasets import load_docstrings
from sklearn_sentemb.evaluation import compare

frame = load_docstrings(as_frame=True).frame
print(f"{len(frame):,} docstrings in {frame.subpackage.nunique()} subpackages; held-out macro-F1:")
methods = ["dan", "mean", "sif", "doc2vec"]
settings = {"cv": 3, "n_jobs": 2, "verbose": sys.stderr.isatty()}
result, best = compare(
    frame.text, frame.subpackage, methods, plot=True, return_best=True, **settings
)
print(result.drop(columns="error").round(3).astype({"texts_per_second": int}).to_string())
print("Within the noise of the winner:", ", ".join(result.attrs["within_noise"]) or "none")

# %%
# The winner comes back fitted on all rows.
text = "Desing a lowpas filter for the sampled sound"
print(f"\n{result.index[0]} puts {text!r} in {best.predict([text])[0]}.")
print("""
What to pick:
  classification or regression   DANClassifier() or DANRegressor()
  the same, more accurately      HybridClassifier()    (the onnx extra)
  few labels                     FewShotClassifier()   (the sbert extra)
  search, duplicates, clusters   StaticEmbedder()      (the onnx extra)""")
