"""
Chinese
=======

Does it work on Chinese? The reviews here are model-written and model-labelled.
"""

from sklearn_sentemb import DANClassifier, MeanEmbedder, Tokenizer

good = [
    "味道很好，送餐也快",
    "分量足，很好吃",
    "服务热情，下次还来",
    "菜很新鲜，非常满意",
    "又快又好吃",
]
bad = [
    "等了两个小时，太慢了",
    "菜是凉的，很难吃",
    "分量太少，不会再点",
    "态度差，非常失望",
    "又慢又难吃",
]

print(Tokenizer()("送餐太慢了"))  # Characters need no dictionary.
print(Tokenizer(segmenter="jieba")("送餐太慢了"))  # Words need the zh extra.

# Its bigrams of characters stand in for words.
model = DANClassifier(random_state=0).fit(good + bad, ["好评"] * 5 + ["差评"] * 5)
predicted = model.predict(["新鲜好吃，很满意", "太慢了，菜也凉了"]).tolist()
print(predicted)

# With word vectors, unsegmented text is cut into the longest words that have one.
print(MeanEmbedder({"送餐": [1, 0], "太慢": [0, 1]}, normalize=False).fit_transform(["送餐太慢"]))
