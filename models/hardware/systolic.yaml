# A 32 x 32 weight-stationary systolic array with one large buffer
#
# The costs are illustrative: plausible in ratio, and those of no real chip.
# Sizes are bits, bandwidths bits per cycle, energies pJ per full-width access, and areas mm².
# I1 holds inputs, I2 weights and O outputs. Memories are listed from the array outwards.
# A port's allocation is to lower (tl), from lower (fl), to higher (th) or from higher (fh).
name: systolic

operational_array:
  dimensions: [D1, D2]
  sizes: [32, 32]
  systolic_dimensions: [D1, D2]  # data ripples along both, which adds cycles to drain the array
  unit_energy: 0.05
  unit_area: 0.0004

memories:
  # Beside each multiplier, so it serves no axis.
  weight_regs:
    size: 512  # 64 B
    r_cost: 0.08
    w_cost: 0.09
    area: 0.0003
    latency: 1
    operands: [I2]
    served_dimensions: []
    ports:
      - {name: r_port_1, type: read, bandwidth_min: 8, bandwidth_max: 8, allocation: ["I2, tl"]}
      - {name: w_port_1, type: write, bandwidth_min: 8, bandwidth_max: 8, allocation: ["I2, fh"]}

  # One bank at the foot of each column.
  accumulators:
    size: 4096  # 512 B
    r_cost: 0.6
    w_cost: 0.7
    area: 0.002
    latency: 1
    operands: [O]
    served_dimensions: [D2]
    ports:
      - {name: r_port_1, type: read, bandwidth_min: 16, bandwidth_max: 64, allocation: ["O, tl", "O, th"]}
      - {name: w_port_1, type: write, bandwidth_min: 16, bandwidth_max: 64, allocation: ["O, fh", "O, fl"]}

  # Activations share it.
  buffer:
    size: 8388608  # 1 MiB
    r_cost: 180.0
    w_cost: 195.0
    area: 1.1
    latency: 1
    operands: [I1, O]
    served_dimensions: [D1, D2]
    ports:
      - {name: r_port_1, type: read, bandwidth_min: 64, bandwidth_max: 1024, allocation: ["I1, tl", "O, tl", "O, th"]}
      - {name: w_port_1, type: write, bandwidth_min: 64, bandwidth_max: 1024, allocation: ["I1, fh", "O, fh", "O, fl"]}

  # Off chip, over one port.
  dram:
    size: 68719476736  # 8 GiB
    r_cost: 1100.0
    w_cost: 1200.0
    area: 0
    latency: 1
    operands: [I1, I2, O]
    served_dimensions: [D1, D2]
    ports:
      - {name: rw_port_1, type: read_write, bandwidth_min: 64, bandwidth_max: 128, allocation: ["I1, tl", "I2, tl", "O, tl", "O, fl"]}
