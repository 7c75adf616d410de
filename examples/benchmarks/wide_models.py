"""How long the wide defaults of word2vec and doc2vec take to fit MR, over the usual settings."""

from functools import partial

from common import classification, race_times, speed_up

from sklearn_sentemb import Doc2VecTransformer, Word2VecVectorizer

texts = classification("mr")[0]
for kind in (Word2VecVectorizer, Doc2VecTransformer):
    kind(epochs=1).fit(texts)
    runs = {"wide": partial(kind().fit, texts), "usual": partial(kind(200).fit, texts)}
    print(kind.__name__, speed_up(*race_times(runs)[0].values()))
