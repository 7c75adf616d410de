"""All that imports PyTorch. Estimators import it only inside the methods that need it."""
