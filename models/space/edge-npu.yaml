# 18 edge NPUs for a transformer block: the array, the buffer and the DRAM's width
#
# `tileplan explore edge-npu` sweeps it. In a copy, paths are relative to the file.
hardware: npu                # a path or a built-in name, or a list of them
workloads:                   # each also takes the flags of `plan`, a `count` and a `max_latency`
  - {name: block, input: transformer-block}
vary:                        # the lists multiply out
  array: [16x16, 32x32, 64x64]
  buffer.size: {from: 256KiB, to: 4MiB, times: 4}
  dram.bandwidth: [64, 256]  # bits per cycle
tie:                         # the buffer's ports widen with the array
  buffer.bandwidth: 32 * array.D1
scale:                       # by default a bit's energy grows with size^0.5, and area with size
  dram: {area_per_port_bit: 0.004}
limits: {area: 8}            # also a latency, an energy and a power, such as 5 ms, 2 mJ and 1.5 W
