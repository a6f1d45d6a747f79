import json
import shutil

import numpy as np
import pytest

from lexpand.errors import ModelError
from lexpand_indexer.encoder.checkpoint import locate_checkpoint
from tests.support.files import write_files
from tests.support.models import copy_model


def locate_directory(directory):
    return locate_checkpoint(str(directory), None, include_code=False)


def test_read_query_weights_falls_back_to_idf_json(tmp_path, model_directory, reference_encoder):
    directory = copy_model(model_directory, tmp_path / "model")
    shutil.rmtree(directory / "query_0_SparseStaticEmbedding")
    query_encoder = reference_encoder.query_encoder
    weights = locate_directory(directory).read_query_weights(query_encoder.tokenizer.get_vocab())
    assert np.array_equal(weights, query_encoder.query_weights)


def test_read_activation_rejects_sum_pooling(tmp_path):
    write_files(tmp_path, {"1_SpladePooling/config.json": json.dumps({"pooling_strategy": "sum"})})
    with pytest.raises(ModelError, match="pooling_strategy 'sum'"):
        locate_directory(tmp_path).read_activation()


def test_find_transformer_directory_rejects_directory_without_config(tmp_path):
    with pytest.raises(ModelError, match=r"no config\.json"):
        locate_directory(tmp_path).find_transformer_directory()
