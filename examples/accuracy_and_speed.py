"""
Accuracy against speed
======================

What does each method cost, and what does it give? Each learnt 77 kinds of banking query from 3,000
labelled ones of Banking77 (Casanueva et al., 2020), and then predicted the 3,080 test queries on
one core. ``benchmarks/accuracy_speed.py`` measured that, with one seed, and states its settings.

Each has its defaults. "sbert", "static", "static-dan", "tuned-sbert", "cascade" and "few-shot"
start from a pretrained transformer. The other networks learnt from far less text than their
published models.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from sklearn_sentemb.evaluation import plot_comparison

scores = pd.read_csv(Path(sys.argv[0]).with_suffix(".csv"), index_col="method")
scores = scores.sort_values("score", ascending=False)
scores.attrs["metric"] = "accuracy"
print(scores.to_string())

axes = plot_comparison(scores)
plt.show()
