"""A tiny model made slower, to the same logits. A draft is only asked if it is much faster than its model."""

import json
import shutil
import struct
from pathlib import Path

from support import FIXTURES, quernel

MORE_LAYERS = 20
# With these zeroed, a layer adds nothing to the stream.
OUTPUTS = ("o_proj.weight", "down_proj.weight", "out_proj.weight", "w2.weight")


def slow_model(architecture: str, folder: Path) -> Path:
    checkpoint = shutil.copytree(FIXTURES / "models" / architecture, folder / architecture)
    config = json.loads((checkpoint / "config.json").read_text())
    layers = config["num_hidden_layers"]
    config["num_hidden_layers"] += MORE_LAYERS
    if "layer_types" in config:
        config["layer_types"] += config["layer_types"][:1] * MORE_LAYERS
    (checkpoint / "config.json").write_text(json.dumps(config))

    weights = (checkpoint / "model.safetensors").read_bytes()
    end = 8 + struct.unpack_from("<Q", weights)[0]
    header, data = json.loads(weights[8:end]), bytearray(weights[end:])
    for name in [name for name in header if ".layers.0." in name]:
        tensor = data[slice(*header[name]["data_offsets"])]
        for layer in range(layers, layers + MORE_LAYERS):
            place = [len(data), len(data) + len(tensor)]
            header[name.replace(".0.", f".{layer}.")] = {**header[name], "data_offsets": place}
            data += bytes(len(tensor)) if name.endswith(OUTPUTS) else tensor
    text = json.dumps(header).encode()
    (checkpoint / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)

    quernel("quantize", checkpoint, folder / "slow.gguf", "f16")
    return folder / "slow.gguf"
