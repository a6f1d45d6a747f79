"""Valid metadata whose keys and values resemble the comparison operators that `where` rejects."""

OPERATOR_LIKE_METADATA = {
    "priority": 3,
    "title": {"en": "river", "lt": "upė"},
    "python": ">=3.9",
    "formula": "=SUM(A1)",
    "test": "a==b",
    "done!": "yes",
    "age>30": "no",
}
