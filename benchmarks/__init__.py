"""The tables of docs/benchmarks.md. Each section of that page is one function here."""
