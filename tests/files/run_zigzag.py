"""Runs ZigZag on a workload, a hardware file and a mapping, and prints each layer's energy as JSON."""

import json
import logging
import sys

from zigzag import api


def main(workload: str, hardware: str, mapping: str) -> None:
    logging.disable(logging.WARNING)
    # ZigZag's own pipeline, without the stages that draw and save.
    stages = [
        api.ONNXModelParserStage if workload.endswith(".onnx") else api.WorkloadParserStage,
        api.AcceleratorParserStage,
        api.WorkloadStage,
        api.MinimalEnergyStage,
        api.SpatialMappingGeneratorStage,
        api.TemporalMappingGeneratorStage,
        api.CostModelStage,
    ]
    results = api.MainStage(
        list_of_callables=stages,
        accelerator=hardware,
        workload=workload,
        mapping=mapping,
        loma_lpf_limit=3,
        loma_show_progress_bar=False,
        temporal_mapping_type=api.TemporalMappingType("uneven"),
    ).run()
    print(json.dumps([cost.energy_total for cost, _ in results]))


if __name__ == "__main__":
    main(*sys.argv[1:])
