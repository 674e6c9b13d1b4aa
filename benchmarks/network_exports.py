"""Makes real exports of published networks, and compares the MACs that tileplan reads with reference counts.

    python benchmarks/network_exports.py make FOLDER [NAME ...]
    python benchmarks/network_exports.py count FOLDER [NAME ...]

`make` needs torch, transformers, onnxscript and onnxruntime-genai, and downloads the models from Hugging Face.
The reference counts are those of PyTorch's FlopCounterMode or, for the files that are published as ONNX, of the
shapes in a profile of ONNX Runtime.
"""

import argparse
import importlib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from common import ROOT, Bench, gap, print_table

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"


def export(module: Any, inputs: dict[str, Any], outputs: list[str], path: Path, opset: int, axes: Any = None) -> None:
    """Up to opset 17 with the TorchScript exporter, and after it with the one that is built on torch.export."""
    torch = importlib.import_module("torch")
    if opset <= 17:
        open_axes = {"dynamo": False, "dynamic_axes": axes}
    else:
        open_axes = {"dynamo": True, "dynamic_shapes": axes and (tuple(axes[name] for name in inputs),)}
    with torch.no_grad():
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            str(path),
            input_names=list(inputs),
            output_names=outputs,
            opset_version=opset,
            **open_axes,
        )


def decoder(opset: int, path: Path) -> None:
    """SmolLM2 with its keys and values as inputs and outputs, under the names that Optimum gives them."""
    torch, transformers = importlib.import_module("torch"), importlib.import_module("transformers")
    model = transformers.AutoModelForCausalLM.from_pretrained(SMOLLM2, dtype=torch.float32)
    config = model.config

    def forward(*tensors: Any) -> tuple[Any, ...]:
        ids, mask, positions, *past = tensors
        cache = transformers.DynamicCache(config=config)
        for layer in range(config.num_hidden_layers):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
            # Updating an empty cache concatenates, which the exporter would record.
            cache.layers[layer].keys, cache.layers[layer].values = past[2 * layer : 2 * layer + 2]
        hidden = step.model(input_ids=ids, attention_mask=mask, position_ids=positions, past_key_values=cache)
        present = [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]
        return (step.lm_head(hidden.last_hidden_state), *present)

    step = torch.nn.Module()
    step.model, step.lm_head, step.forward = model.model, model.lm_head, forward
    new, past = 3, 5
    inputs = {
        "input_ids": torch.ones(1, new, dtype=torch.int64),
        "attention_mask": torch.ones(1, past + new, dtype=torch.int64),
        "position_ids": torch.arange(past, past + new)[None],
    }
    axes = {name: {1: "sequence_length"} for name in inputs} | {"attention_mask": {1: "total_sequence_length"}}
    caches = [f"{layer}.{part}" for layer in range(config.num_hidden_layers) for part in ("key", "value")]
    for cache in caches:
        inputs[f"past_key_values.{cache}"] = torch.zeros(1, config.num_key_value_heads, past, config.head_dim)
        axes[f"past_key_values.{cache}"] = {2: "past_sequence_length"}
    export(step, inputs, ["logits", *(f"present.{cache}" for cache in caches)], path, opset, axes)


def built(path: Path) -> None:
    """SmolLM2 from the model builder of onnxruntime-genai, with 4-bit weights."""
    with tempfile.TemporaryDirectory() as folder:
        builder = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-m", SMOLLM2, "-p", "int4", "-e", "cpu"]
        subprocess.run(
            [*builder, "-o", folder, "-c", f"{folder}/cache", "--extra_options", "hf_token=false"], check=True
        )
        shutil.copy(Path(folder) / "model.onnx", path)


def encoder(name: str, shape: tuple[int, ...], opset: int, path: Path) -> None:
    torch, transformers = importlib.import_module("torch"), importlib.import_module("transformers")
    options = {"add_pooling_layer": False} if "/vit-" in name else {}
    model = transformers.AutoModel.from_pretrained(name, dtype=torch.float32, **options)
    export(model.encoder if "whisper" in name else model, {"x": torch.zeros(shape)}, ["y"], path, opset)


def published(repository: str, file: str, path: Path) -> None:
    shutil.copy(importlib.import_module("huggingface_hub").hf_hub_download(repository, file), path)


WHISPER = partial(encoder, "openai/whisper-tiny", (1, 80, 3000))
DINOV2 = partial(encoder, "facebook/dinov2-small", (1, 3, 224, 224))
VIT = partial(encoder, "google/vit-base-patch16-224", (1, 3, 224, 224))
MAKERS: dict[str, Callable[[Path], None]] = {
    "smollm2-17": partial(decoder, 17),
    "smollm2-23": partial(decoder, 23),
    "smollm2-builder": built,
    "whisper-20": partial(WHISPER, 20),
    "whisper-23": partial(WHISPER, 23),
    "dinov2-20": partial(DINOV2, 20),
    "dinov2-23": partial(DINOV2, 23),
    "vit-20": partial(VIT, 20),
    "minilm": partial(published, "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "minilm-quantized": partial(published, "Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    "piper": partial(published, "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
    "kokoro": partial(published, "onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model_quantized.onnx"),
}


@dataclass(frozen=True)
class Case:
    export: str
    flags: str
    macs: int


DECODE = "--dim sequence_length=1 --dim past_sequence_length=2047"
PREFILL = "--dim sequence_length=512 --dim past_sequence_length=0"
CASES = [
    *(Case(f"smollm2-{exporter}", DECODE, 205_258_752) for exporter in ("17", "23", "builder")),
    *(Case(f"smollm2-{exporter}", PREFILL, 77_913_391_104) for exporter in ("17", "23", "builder")),
    *(Case(f"whisper-{opset}", "", 18_468_864_000) for opset in (20, 23)),
    *(Case(f"dinov2-{opset}", "", 6_123_561_984) for opset in (20, 23)),
    Case("vit-20", "", 17_563_060_224),
    *(Case(name, "--dim sequence_length=128", 1_434_451_968) for name in ("minilm", "minilm-quantized")),
    Case("piper", "--dim phonemes=64 --shape /Range_output_0=201", 6_450_831_360),
    Case("kokoro", "--dim sequence_length=32 --shape /encoder/Range_output_0=65", 45_375_192_284),
]


def make(folder: Path, names: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        if not (path := folder / f"{name}.onnx").exists():
            MAKERS[name](path)
            # tileplan never reads the weights.
            path.with_suffix(".onnx.data").unlink(missing_ok=True)


def count(folder: Path, names: list[str], binary: Path, flags: list[str]) -> bool:
    """Prints one row for each case, and says whether every count is the reference's."""
    bench, rows = Bench(binary, folder, full=False), []
    for case in (case for case in CASES if case.export in names):
        run = bench.run("plan", folder / f"{case.export}.onnx", *case.flags.split(), *flags)
        result, metrics = run.result, run.result["metrics"]
        reference = "equal" if metrics["macs"] == case.macs else case.macs
        figures = [metrics["latency"], metrics["energy"], f"{gap(result):.2%}", run.cpu_seconds, run.peak_mib]
        rows.append([case.export, metrics["macs"], reference, *figures])
    print_table("Real exports", ["Export", "MACs", "Reference", "Cycles", "Energy", "Gap", "CPU s", "MiB"], rows)
    return all(row[2] == "equal" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["make", "count"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(MAKERS)}")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/tileplan")
    parser.add_argument("--flags", default="--time-limit 2", help="for `tileplan plan`")
    arguments = parser.parse_args()
    names = arguments.names or list(MAKERS)
    if arguments.action == "make":
        make(arguments.folder, names)
    elif not count(arguments.folder, names, arguments.binary, arguments.flags.split()):
        sys.exit("some counts differ from the reference")


if __name__ == "__main__":
    main()
