import json
import shutil
from unittest.mock import Mock

import numpy as np
import pytest
import torch
import transformers
from makers import picture, save_random_model
from PIL import Image
from sklearn.datasets import load_sample_image

from objatlas import ObjatlasError
from objatlas.core.devices import Affine, choose_device, fastest_precision, runs_int8
from objatlas.features.dinov2 import Encoder
from objatlas.features.weights import locate_model

DEVICES = sorted({"cpu", choose_device().type})
CPU = torch.device("cpu")
needs_int8 = pytest.mark.skipif(not runs_int8(CPU), reason="int8 needs x86")


def pixels(count, size):
    return np.stack([picture("gold", seed, (size, size)) for seed in range(count)])


def photograph(name):
    return np.asarray(Image.fromarray(load_sample_image(name)).resize((168, 168)))


def by_transformers(model, images):
    mean, deviation = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
    values = (torch.from_numpy(images) / 255 - mean) / deviation
    with torch.no_grad():
        return model(pixel_values=values.permute(0, 3, 1, 2), output_attentions=True)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("size", [56, 98, 140])
@pytest.mark.parametrize(
    "settings",
    [{}, {"registers": 0, "layer_norm_eps": 0.0}, {"use_swiglu_ffn": True, "qkv_bias": False}],
    ids=str,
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


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16"])
def test_the_default_model_at_every_precision(default_model, precision):
    images = pixels(2, 168)
    model = transformers.AutoModel.from_pretrained(
        default_model.config.parent, attn_implementation="eager"
    )
    summary = Encoder(default_model, 168, choose_device(), precision).forward(images)[0].cpu()
    cosines = torch.cosine_similarity(summary, by_transformers(model, images).pooler_output)
    assert cosines.min() > (0.99999 if precision == "float32" else 0.998)


@needs_int8
def test_int8_vectors_lie_among_exact_ones_whatever_their_batch(default_model):
    images = [photograph(name) for name in ("china.jpg", "flower.jpg")]
    images += [image[::-1].copy() for image in images]
    exact = Encoder(default_model, 168, CPU, "float32").encode(images)
    encoder = Encoder(default_model, 168, CPU, "int8")
    found = encoder.encode(images)
    assert (found * exact).sum(1).min() > 0.993
    np.testing.assert_array_equal(encoder.encode(images[:0:-2]), found[:0:-2])


@needs_int8
@pytest.mark.parametrize("settings", [{"registers": 0}, {"use_swiglu_ffn": True}], ids=str)
def test_int8_serves_other_models_and_blank_pictures(tmp_path, settings):
    save_random_model(tmp_path, **settings)
    images = [*pixels(2, 140), *(np.full((140, 140, 3), level, np.uint8) for level in (0, 128))]
    exact, found = (
        Encoder(locate_model(str(tmp_path)), 140, CPU, precision).encode(images)
        for precision in ("float32", "int8")
    )
    assert (found * exact).sum(1).min() > 0.995


def test_merging_leaves_the_class_token_and_loses_no_attention(model):
    encoder, images = Encoder(locate_model(str(model)), 140, CPU, "float32"), pixels(2, 140)
    whole, merged = encoder.forward(images), encoder.forward(images, merged=20)
    assert merged[1].shape[1] == 20
    torch.testing.assert_close(merged[0], whole[0])
    torch.testing.assert_close(merged[2].sum(1), whole[2].sum(1))


def test_a_large_model_keeps_to_floats(tmp_path):
    save_random_model(tmp_path, hidden_size=480, num_hidden_layers=1)
    assert Encoder(locate_model(str(tmp_path)), 56, CPU, "auto").precision == fastest_precision(CPU)


def test_every_tensor_is_on_the_device(model):
    """The meta device refuses to mix with the CPU, as a GPU does."""
    encoder, watched = Encoder(locate_model(str(model)), 56, torch.device("meta"), "auto"), []
    assert encoder.precision == "float16"
    found = *encoder.forward(pixels(2, 56)), *encoder.forward(pixels(1, 70), watched), *watched
    assert {(part.device.type, part.dtype) for part in found} == {("meta", torch.float32)}


def limit_memory(monkeypatch, most, error):
    """Gives the list of the batch lengths that are refused."""
    forward, refused = Encoder.forward, []

    def limited(self, batch, *more, **named):
        if len(batch) > most:
            refused.append(len(batch))
            raise error
        return forward(self, batch, *more, **named)

    monkeypatch.setattr(Encoder, "forward", limited)
    return refused


@pytest.mark.parametrize(
    "error",
    [torch.OutOfMemoryError("CUDA"), RuntimeError("MPS backend out of memory")],
    ids=["cuda", "mps"],
)
def test_a_batch_shrinks_until_it_fits(source, discover, tmp_path, monkeypatch, error):
    options = {"precision": "float32", "device": "cpu", "workers": 1}
    expected = discover(source, **options).vectors()
    refused = limit_memory(monkeypatch, 1, error)
    found = discover(source, out=tmp_path / "tight.atlas", **options).vectors()
    assert refused == [4, 2]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_full_device_is_named_and_other_faults_pass(model, monkeypatch):
    encoder, image = Encoder(locate_model(str(model)), 56, CPU, "float32"), pixels(1, 56)[0]
    refused = limit_memory(monkeypatch, 0, RuntimeError("another fault"))
    with pytest.raises(RuntimeError, match="another fault"):
        encoder.encode([image])
    assert refused == [4]
    limit_memory(monkeypatch, 0, torch.OutOfMemoryError())
    with pytest.raises(ObjatlasError, match="too little free memory for one picture"):
        encoder.encode([image])
    with pytest.raises(ObjatlasError, match="too little free memory for one picture"):
        encoder.survey(image)
    monkeypatch.setattr(Affine, "__init__", Mock(side_effect=torch.OutOfMemoryError()))
    with pytest.raises(ObjatlasError, match="too little free memory for the model"):
        Encoder(locate_model(str(model)), 56, CPU, "float32")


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
