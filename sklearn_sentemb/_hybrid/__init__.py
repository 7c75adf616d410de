"""The DAN beside a kernel head on a frozen embedder's vectors."""
