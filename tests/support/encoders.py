"""Loading encoders on the CPU, and comparing their vectors."""

import numpy as np

from lexpand_indexer.worker.settings import WorkerSettings

# The second and third have similar lengths, so they share a batch with padding.
TEXTS = [
    "heart attack",
    "The physician examined the patient, and found nothing wrong with her at all on that day.",
    "The mechanic examined the automobile, and found nothing wrong with it on that day.",
    "Café prices rose by 12% in Zürich. " * 30,
]
_VOCABULARY_SIZE = 30522


def load_cpu_encoder(model, precision="float32"):
    """Load a new encoder, which a test may modify."""
    return WorkerSettings(device="cpu", precision=precision).load_encoder(str(model))


def encode_dense(encoder, texts=TEXTS):
    """Return the weights of `texts` as a (texts, vocabulary) matrix."""
    matrix = np.zeros((len(texts), _VOCABULARY_SIZE), np.float32)
    for row, vector in zip(matrix, encoder.encode_passages(texts), strict=True):
        row[vector["token"]] = vector["weight"]
    return matrix
