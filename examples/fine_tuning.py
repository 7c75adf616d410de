"""
Fine-tune a transformer
=======================

How do I fine-tune a pretrained model on my labels? This needs the ``sbert`` extra, and downloads a
two-layer BERT.
"""

import matplotlib.pyplot as plt
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from sklearn_sentemb import SentenceBERTEmbedder
from sklearn_sentemb.datasets import load_docstrings
from sklearn_sentemb.evaluation import plot_loss_curve

frame = load_docstrings(as_frame=True).frame
train, test = train_test_split(frame[frame.text.str.len() < 150], random_state=0)

accuracy = {}
for objective in (None, "contrastive"):  # Frozen, then with texts of one label drawn together.
    embedder = SentenceBERTEmbedder("google/bert_uncased_L-2_H-128_A-2", objective=objective)
    embedder.set_params(learning_rate=1e-3, batch_size=32, normalize=True, random_state=0)
    model = make_pipeline(embedder, KNeighborsClassifier()).fit(train.text, train.subpackage)
    accuracy[objective] = model.score(test.text, test.subpackage)
    print(f"objective={objective}: held-out accuracy {accuracy[objective]:.3f}")
# embedder.save_pretrained("tuned") would write a folder for sentence-transformers.

plot_loss_curve(embedder)
plt.show()
