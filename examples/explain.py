"""
Why, and how sure?
==================

Which words made the prediction, and when should the model leave a text to a person?
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import train_test_split

from sklearn_sentemb import DANClassifier
from sklearn_sentemb.datasets import load_docstrings

train, test = train_test_split(load_docstrings(as_frame=True).frame, random_state=0)
model = DANClassifier(random_state=0).fit(train.text, train.subpackage)

# %%
# Orange words speak for the predicted class, and blue ones against it. Outside a notebook,
# ``save("why.html")`` writes this as a page.
model.explain(test.text[test.text.str.len() < 200][:6])

# %%
# The probabilities are calibrated, so abstaining below a threshold buys accuracy.
confidence = model.predict_proba(test.text).max(axis=1)
is_right = model.predict(test.text) == test.subpackage.to_numpy()
accuracy = {least: is_right[confidence >= least].mean() for least in (0, 0.5, 0.9)}
for least, share in accuracy.items():
    print(f"From {least}: {np.mean(confidence >= least):.0%} answered, {share:.1%} of them right")

counts = np.arange(1, len(test) + 1)
plt.plot(counts / len(test), is_right[np.argsort(-confidence)].cumsum() / counts)
plt.xlabel("share of the texts answered, the surest first")
plt.ylabel("accuracy")
plt.show()
