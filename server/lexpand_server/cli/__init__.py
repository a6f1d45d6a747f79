"""The `lexpand` command."""
