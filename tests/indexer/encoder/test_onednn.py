import numpy as np
import pytest
import torch

from lexpand.model_info import DEFAULT_MODEL
from lexpand_indexer.encoder import onednn
from tests.support.encoders import encode_dense, load_cpu_encoder

pytestmark = pytest.mark.skipif(not torch.backends.cpu.get_cpu_capability().startswith("AVX"), reason="needs x86")


@pytest.fixture
def reset_probes():
    onednn.supports_packed_linear.cache_clear()
    onednn.supports_int8_linear.cache_clear()
    yield
    onednn.supports_packed_linear.cache_clear()
    onednn.supports_int8_linear.cache_clear()


def test_onednn_operators_pass_their_probes():
    assert onednn.supports_packed_linear(torch.float32)
    assert onednn.supports_int8_linear()


@pytest.mark.parametrize("fault", ["missing", "wrong result"])
def test_encoder_falls_back_to_public_operators(reference_encoder, reset_probes, monkeypatch, caplog, fault):
    with monkeypatch.context() as patch:
        for namespace, name in ((torch.ops.mkldnn, "_linear_pointwise"), (torch.ops.onednn, "qlinear_pointwise")):
            operator = getattr(namespace, name)
            replacement = None if fault == "missing" else lambda *args, operator=operator: 2 * operator(*args)
            patch.setattr(namespace, name, replacement)
        actual = encode_dense(load_cpu_encoder(DEFAULT_MODEL))
    assert caplog.text.count("failed its probe") == 2
    np.testing.assert_allclose(actual, encode_dense(reference_encoder), atol=1e-4)
