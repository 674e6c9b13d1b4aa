# A 16 x 12 array whose multipliers each have scratchpads for all three operands
#
# The costs are illustrative: plausible in ratio, and those of no real chip.
# Sizes are bits, bandwidths bits per cycle, energies pJ per full-width access, and areas mm².
# I1 holds inputs, I2 weights and O outputs. Memories are listed from the array outwards.
# A port's allocation is to lower (tl), from lower (fl), to higher (th) or from higher (fh).
name: scratchpad

operational_array:
  dimensions: [D1, D2]
  sizes: [16, 12]
  unit_energy: 0.3
  unit_area: 0.002

memories:
  # Each multiplier has its own three.
  input_pad:
    size: 256  # 32 B
    r_cost: 0.35
    w_cost: 0.45
    area: 0.0004
    latency: 1
    operands: [I1]
    served_dimensions: []
    ports:
      - {name: r_port_1, type: read, bandwidth_min: 8, bandwidth_max: 8, allocation: ["I1, tl"]}
      - {name: w_port_1, type: write, bandwidth_min: 8, bandwidth_max: 8, allocation: ["I1, fh"]}

  # The largest, since filters are reused most.
  weight_pad:
    size: 2048  # 256 B
    r_cost: 0.9
    w_cost: 1.1
    area: 0.002
    latency: 1
    operands: [I2]
    served_dimensions: []
    ports:
      - {name: r_port_1, type: read, bandwidth_min: 8, bandwidth_max: 8, allocation: ["I2, tl"]}
      - {name: w_port_1, type: write, bandwidth_min: 8, bandwidth_max: 8, allocation: ["I2, fh"]}

  # Wide enough to read and write a partial sum while another leaves.
  sum_pad:
    size: 512  # 64 B
    r_cost: 1.2
    w_cost: 1.5
    area: 0.0008
    latency: 1
    operands: [O]
    served_dimensions: []
    ports:
      - {name: r_port_1, type: read, bandwidth_min: 16, bandwidth_max: 32, allocation: ["O, tl", "O, th"]}
      - {name: w_port_1, type: write, bandwidth_min: 16, bandwidth_max: 32, allocation: ["O, fh", "O, fl"]}

  # All three operands compete for its room and its two ports.
  global_buffer:
    size: 2097152  # 256 KiB
    r_cost: 38.0
    w_cost: 44.0
    area: 0.6
    latency: 1
    operands: [I1, I2, O]
    served_dimensions: [D1, D2]
    ports:
      - {name: r_port_1, type: read, bandwidth_min: 32, bandwidth_max: 256, allocation: ["I1, tl", "I2, tl", "O, tl", "O, th"]}
      - {name: w_port_1, type: write, bandwidth_min: 32, bandwidth_max: 256, allocation: ["I1, fh", "I2, fh", "O, fh", "O, fl"]}

  # Off chip, over one narrow port.
  dram:
    size: 34359738368  # 4 GiB
    r_cost: 800.0
    w_cost: 850.0
    area: 0
    latency: 1
    operands: [I1, I2, O]
    served_dimensions: [D1, D2]
    ports:
      - {name: rw_port_1, type: read_write, bandwidth_min: 64, bandwidth_max: 64, allocation: ["I1, tl", "I2, tl", "O, tl", "O, fl"]}
