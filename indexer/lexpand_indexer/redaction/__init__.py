"""Detection and redaction of the credentials in the text of a file. docs/credentials.md lists the rules."""
