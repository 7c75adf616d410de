"""
Accuracy against speed
======================

What does each method cost, and what does it give? Each learnt 77 kinds of banking query from 3,000
labelled ones of Banking77 (Casanueva et al., 2020), and then predicted the 3,080 test queries on
one core. ``benchmarks/gallery.py`` measured that, with one seed, and states its settings.

Each has its defaults. "sbert", "static", "static-dan", "hybrid", "tuned-sbert", "cascade" and
"few-shot" start from a pretrained transformer. The other networks learnt from far less text than
their published models.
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

# %%
# The main methods, as the README shows them. To renew that picture, save this figure as
# ``docs/accuracy_and_speed.png``.
groups = {
    "baseline": {"tfidf": "TF-IDF"},
    "needs no download": {
        "dan": "DAN",
        "word2vec": "word2vec",
        "sif": "SIF",
        "power-mean": "power mean",
        "doc2vec": "doc2vec",
    },
    "starts from a transformer": {
        "tuned-sbert": "fine-tuned",
        "cascade": "cascade",
        "hybrid": "hybrid",
        "static": "static embeddings",
        "static-dan": "DAN with static embeddings",
    },
}
below = {"fine-tuned", "SIF", "power mean"}  # Their neighbours' names need the room above.
figure, main = plt.subplots(figsize=(7.5, 4), layout="constrained")
for (group, names), style in zip(groups.items(), ["ks", "C0o", "C1^"], strict=True):
    rows = scores.loc[list(names)].rename(names)
    main.plot(rows.texts_per_second, rows.score, style, label=group)
    for name, row in rows.iterrows():
        point = row.texts_per_second, row.score
        offset = 0, -14 if name in below else 7
        main.annotate(name, point, offset, textcoords="offset points", ha="center", size=9)
main.set(xscale="log", xlabel="texts predicted per second, on one core", ylabel="accuracy (%)")
main.set_title("Banking77: 77 classes, 3,000 training texts", size=10)
main.margins(0.12, 0.16)
main.spines[["top", "right"]].set_visible(False)
main.legend(loc="lower left", fontsize=9)
plt.show()
