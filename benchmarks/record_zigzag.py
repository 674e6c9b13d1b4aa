"""Records what ZigZag finds for some layers on the built-in accelerators, as tests/data/map/zigzag.jsonl.

Needs the zigzag-dse package. Run it from the repository's root after changing a file of models/hardware.
"""

from __future__ import annotations

import json
import logging
import tempfile
from pathlib import Path
from typing import Any

import yaml
from zigzag.api import get_hardware_performance_zigzag

LPF_LIMIT = 5
RECORDS = Path("tests/data/map/zigzag.jsonl")
UNROLLINGS = {
    "systolic": {"D1": [["K", 32]], "D2": [["C", 32]]},
    "dot-product": {"D1": [["K", 16]], "D2": [["C", 16]], "D3": []},
    "scratchpad": {"D1": [["K", 16]], "D2": [["C", 12]]},
}


def layer(equation: str, sizes: dict[str, int], relations: list[str]) -> dict[str, Any]:
    return {
        "id": 0,
        "operator_type": "Conv" if relations else "Gemm",
        "equation": equation,
        "dimension_relations": relations,
        "loop_dims": list(sizes),
        "loop_sizes": list(sizes.values()),
        "operand_precision": {"W": 8, "I": 8, "O": 16, "O_final": 8},
        "operand_source": {"W": 0, "I": 0},
    }


def layers() -> list[dict[str, Any]]:
    product = "O[d][k]+=I[d][c]*W[c][k]"
    convolution = "O[k][ox]+=W[k][c][fx]*I[c][ix]"
    return [
        layer(product, {"D": 96, "C": 384, "K": 256}, []),
        layer(product, {"D": 1, "C": 512, "K": 1000}, []),
        layer(convolution, {"K": 64, "C": 64, "OX": 56, "FX": 3}, ["ix=1*ox+1*fx"]),
        layer(convolution, {"K": 128, "C": 96, "OX": 28, "FX": 3}, ["ix=2*ox+1*fx"]),
        layer(convolution, {"K": 48, "C": 32, "OX": 30, "FX": 5}, ["ix=1*ox+2*fx"]),
    ]


def record(hardware: str, entry: dict[str, Any], objective: str, folder: Path) -> dict[str, Any]:
    unrolling = {axis: [f"{dim}, {size}" for dim, size in loops] for axis, loops in UNROLLINGS[hardware].items()}
    links = {"O": "O", "W": "I2", "I": "I1"}
    mapping = [{"name": "default", "spatial_mapping": unrolling, "memory_operand_links": links}]
    (folder / "layer.yaml").write_text(yaml.safe_dump([entry]))
    (folder / "mapping.yaml").write_text(yaml.safe_dump(mapping))
    *_, results = get_hardware_performance_zigzag(
        str(folder / "layer.yaml"),
        f"models/hardware/{hardware}.yaml",
        str(folder / "mapping.yaml"),
        opt=objective,
        dump_folder=str(folder),
        pickle_filename=str(folder / "results.pickle"),
        lpf_limit=LPF_LIMIT,
        loma_show_progress_bar=False,
    )
    best = results[0][1][0][0]
    levels = best.temporal_mapping.mapping_dic_origin
    return {
        "hardware": hardware,
        "layer": entry,
        "spatial_mapping": UNROLLINGS[hardware],
        "lpf_limit": LPF_LIMIT,
        "objective": objective,
        "temporal_levels": {
            str(operand): [[[str(dim), int(size)] for dim, size in level] for level in own]
            for operand, own in levels.items()
        },
        "energy": best.energy_total,
        "latency": best.latency_total2,
    }


def main() -> None:
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        records = [
            record(hardware, entry, objective, Path(folder))
            for hardware in UNROLLINGS
            for entry in layers()
            for objective in ("energy", "latency")
        ]
    RECORDS.write_text("".join(json.dumps(each, separators=(",", ":")) + "\n" for each in records))


if __name__ == "__main__":
    main()
