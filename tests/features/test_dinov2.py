import json
import platform
import shutil

import numpy as np
import pytest
import torch
import transformers
from makers import picture, save_random_model

from objatlas import ObjatlasError
from objatlas.core.devices import QuantisedAffine, choose_device
from objatlas.features.dinov2 import Encoder
from objatlas.features.weights import locate_model

DEVICES = sorted({"cpu", choose_device().type})


def pixels(count, size):
    return np.stack([picture("gold", seed, (size, size)) for seed in range(count)])


def by_transformers(model, images):
    mean, deviation = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
    values = (torch.from_numpy(images) / 255 - mean) / deviation
    with torch.no_grad():
        return model(pixel_values=values.permute(0, 3, 1, 2), output_attentions=True)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("size", [56, 98, 140])
@pytest.mark.parametrize(
    "settings", [{}, {"registers": 0}, {"use_swiglu_ffn": True, "qkv_bias": False}], ids=str
)
def test_forward_pass_equals_transformers(tmp_path, settings, size, device):
    images = pixels(3, size)
    expected = by_transformers(save_random_model(tmp_path, **settings), images)
    encoder = Encoder(locate_model(str(tmp_path)), size, torch.device(device), "float32")
    summary, patches, attention = (t.cpu() for t in encoder.forward(images))
    count = (size // 14) ** 2
    torch.testing.assert_close(summary, expected.pooler_output, atol=1e-4, rtol=0)
    torch.testing.assert_close(patches, expected.last_hidden_state[:, -count:], atol=1e-4, rtol=0)
    torch.testing.assert_close(attention, expected.attentions[-1][:, :, 0, -count:].mean(1))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("shape", [(42, 112), (98, 56)])
def test_a_survey_equals_the_attention_of_transformers(tmp_path, shape, device):
    image = np.asarray(picture("gold", 0, shape[::-1]))
    expected = by_transformers(save_random_model(tmp_path, num_hidden_layers=9), image[None].copy())
    survey = Encoder(locate_model(str(tmp_path)), 56, torch.device(device), "float32").survey(image)
    assert survey.grid == (shape[0] // 14, shape[1] // 14)
    among = torch.cat(expected.attentions[6:])[:, :, 5:, 5:]
    among = (among / among.sum(-1, keepdim=True)).mean(1)
    overlap = (among[1:, :, None] * among[1:, None]).sqrt().sum(-1).mean(0)
    np.testing.assert_allclose(survey.attention, among.mean(0), atol=1e-5)
    np.testing.assert_allclose(survey.affinity, overlap, atol=1e-5)
    patches = torch.nn.functional.normalize(expected.last_hidden_state[0, 5:])
    np.testing.assert_allclose(survey.patches, patches, atol=1e-4)


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="int8 needs x86")
def test_int8_products_keep_small_rows_beside_huge_ones():
    torch.manual_seed(0)
    weight, bias = torch.randn(64, 96) * torch.logspace(-2, 0, 64)[:, None], torch.randn(64)
    x = torch.randn(2, 30, 96) * torch.logspace(-2, 3, 30)[:, None]
    x[0, 0], weight[-1] = 1.0, 1.0  # the largest sums, which must not overflow
    exact, found = x @ weight.T, QuantisedAffine(weight, bias)(x) - bias
    assert ((found - exact).norm(dim=-1) < 0.03 * exact.norm(dim=-1)).all()


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16"])
def test_the_default_model_at_every_precision(default_model, precision):
    images = pixels(2, 168)
    model = transformers.AutoModel.from_pretrained(
        default_model.config.parent, attn_implementation="eager"
    )
    summary = Encoder(default_model, 168, choose_device(), precision).forward(images)[0].cpu()
    cosines = torch.cosine_similarity(summary, by_transformers(model, images).pooler_output)
    assert cosines.min() > (0.99999 if precision == "float32" else 0.998)


@pytest.mark.parametrize("device", DEVICES)
def test_a_vector_does_not_depend_on_its_batch(model, device):
    encoder = Encoder(locate_model(str(model)), 56, torch.device(device), "auto")
    images = list(pixels(encoder.batch_size, 56))
    together = encoder.encode(images)
    np.testing.assert_array_equal(together, [encoder.encode([image])[0] for image in images])
    np.testing.assert_allclose(np.linalg.norm(together, axis=1), 1, atol=1e-5)


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("config.json", json.dumps({"model_type": "vit"}), "is a vit model"),
        ("model.safetensors", "x", "damaged"),
    ],
)
def test_a_wrong_model_is_named(model, tmp_path, file, content, cause):
    folder = shutil.copytree(model, tmp_path / "copy")
    (folder / file).write_text(content)
    with pytest.raises(ObjatlasError, match=cause):
        Encoder(locate_model(str(folder)), 56, torch.device("cpu"), "auto")
