"""Messages that say why a result is empty or incomplete."""
