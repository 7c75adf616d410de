"""Which embedding should I use on my data? Here, to tell a docstring's subpackage."""

from docstrings import load_docstrings

from sklearn_sentemb.evaluation import compare

table = load_docstrings()
print(f"{len(table):,} docstrings in {table.subpackage.nunique()} subpackages; held-out accuracy:")
methods = ["mean", "tfidf-mean", "sif", "power-mean", "doc2vec", "dan"]
result = compare(table.text, table.subpackage, methods, cv=3, n_jobs=2, verbose=True)
print(result.drop(columns="error").round(3).astype({"texts_per_second": int}).to_string())
