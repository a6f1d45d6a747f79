"""Small document sets."""

import random

NOTES = [
    {"id": "health/heart", "text": "heart attack", "metadata": {"team": "medical", "year": 2031}},
    {"id": "health/visit", "title": "Visit", "text": "The physician examined the patient.", "metadata": {"year": 2030}},
    {"id": "travel/road", "text": "She parked the automobile by the river.", "metadata": {"tags": ["road", "trip"]}},
    {"id": "kitchen/bread.md", "title": "Bread", "text": "Knead the dough and bake it for forty minutes."},
    {"id": "ops/deploy.md", "text": "Roll back a release with the previous tag.", "metadata": {"team": "ops"}},
    {"id": "ops/db/backup.md", "text": "Restore the database from the nightly copy.", "metadata": {"team": "ops"}},
]

_WORD_TEXT = "heart attack doctor river bread oven engine wheel winter garden music paper stone cloud market the of and"
WORDS = _WORD_TEXT.split()


def generate_documents(count, seed=0, max_words=30):
    generator = random.Random(seed)
    return [
        {"id": f"doc{number}", "text": " ".join(generator.choices(WORDS, k=generator.randint(1, max_words)))}
        for number in range(count)
    ]
