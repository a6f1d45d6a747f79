"""The properties of published models that their files do not record. To support another model, add a row."""

from typing import NamedTuple

from lexpand.model_info import DEFAULT_DENSE_MODEL, MULTILINGUAL_DENSE_MODEL, Activation

# The model cards of the OpenSearch models give the score of this query and document.
PUBLISHED_QUERY = "What's the weather in ny now?"
PUBLISHED_DOCUMENT = "Currently New York is rainy."


class Preset(NamedTuple):
    """The properties of one model on the hub.

    Attributes:
        activation: None for a dense model.
        revision: The commit to load, unless the user names another.
        published_score: The score of `PUBLISHED_DOCUMENT` for `PUBLISHED_QUERY`.
        has_unit_query_weights: Whether the model was trained with a weight of 1 for every query token.
    """

    activation: Activation | None
    revision: str | None = None
    published_score: float | None = None
    has_unit_query_weights: bool = False


_OPENSEARCH = "opensearch-project/opensearch-neural-sparse-encoding-"
PRESETS = {
    f"{_OPENSEARCH}doc-v3-distill": Preset("log1p_relu", "babf71f3c48695e2e53a978208e8aba48335e3c0", 11.1105),
    f"{_OPENSEARCH}doc-v3-gte": Preset("log1p_relu", "1646fef40807937e8e130c66d327a26421c408d5", 12.5747),
    f"{_OPENSEARCH}doc-v2-distill": Preset("relu", "8921a26c78b8559d6604eb1f5c0b74c079bee38f", 17.5307),
    f"{_OPENSEARCH}doc-v2-mini": Preset("relu", "4af867a426867dfdd744097531046f4289a32fdd", 13.8344),
    f"{_OPENSEARCH}multilingual-v1": Preset("relu", "1e0f096c2b51c234f1d20725c793e1b5b6d556db"),
    "naver/splade-v3-doc": Preset("relu", has_unit_query_weights=True),
    "naver/splade-v3": Preset("relu"),
    "prithivida/Splade_PP_en_v1": Preset("relu"),
    DEFAULT_DENSE_MODEL: Preset(None, "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"),
    MULTILINGUAL_DENSE_MODEL: Preset(None, "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"),
}
