"""The retrievers, whose rankings a hybrid search fuses."""
