# An edge NPU of 16 x 4 dot-product units, 16 wide, with separate weight and activation memories
#
# The costs are illustrative: plausible in ratio, and those of no real chip.
# Sizes are bits, bandwidths bits per cycle, energies pJ per full-width access, and areas mm².
# I1 holds inputs, I2 weights and O outputs. Memories are listed from the array outwards.
# A port's allocation is to lower (tl), from lower (fl), to higher (th) or from higher (fh).
name: dot-product

operational_array:
  dimensions: [D1, D2, D3]  # output channels, the dot product's lanes, output pixels
  sizes: [16, 16, 4]
  unit_energy: 0.04
  unit_area: 0.0003

memories:
  # One weight, shared by the four pixels.
  weight_latch:
    size: 8  # 1 B
    r_cost: 0.012
    w_cost: 0.015
    area: 0.00002
    latency: 1
    operands: [I2]
    served_dimensions: [D3]
    ports:
      - {name: r_port_1, type: read, bandwidth_min: 8, bandwidth_max: 8, allocation: ["I2, tl"]}
      - {name: w_port_1, type: write, bandwidth_min: 8, bandwidth_max: 8, allocation: ["I2, fh"]}

  # One for each dot-product unit.
  accumulator:
    size: 256  # 32 B
    r_cost: 0.1
    w_cost: 0.12
    area: 0.0002
    latency: 1
    operands: [O]
    served_dimensions: [D2]
    ports:
      - {name: r_port_1, type: read, bandwidth_min: 16, bandwidth_max: 64, allocation: ["O, tl", "O, th"]}
      - {name: w_port_1, type: write, bandwidth_min: 16, bandwidth_max: 64, allocation: ["O, fh", "O, fl"]}

  # Feeds the array with inputs.
  line_buffer:
    size: 131072  # 16 KiB
    r_cost: 14.0
    w_cost: 16.0
    area: 0.04
    latency: 1
    operands: [I1]
    served_dimensions: [D1, D2, D3]
    ports:
      - {name: r_port_1, type: read, bandwidth_min: 64, bandwidth_max: 512, allocation: ["I1, tl"]}
      - {name: w_port_1, type: write, bandwidth_min: 64, bandwidth_max: 512, allocation: ["I1, fh"]}

  # Wide, so that the latches can change often.
  weight_sram:
    size: 2097152  # 256 KiB
    r_cost: 95.0
    w_cost: 105.0
    area: 0.35
    latency: 1
    operands: [I2]
    served_dimensions: [D1, D2, D3]
    ports:
      - {name: r_port_1, type: read, bandwidth_min: 128, bandwidth_max: 1024, allocation: ["I2, tl"]}
      - {name: w_port_1, type: write, bandwidth_min: 128, bandwidth_max: 1024, allocation: ["I2, fh"]}

  # Inputs and outputs share it.
  activation_sram:
    size: 4194304  # 512 KiB
    r_cost: 70.0
    w_cost: 78.0
    area: 0.6
    latency: 1
    operands: [I1, O]
    served_dimensions: [D1, D2, D3]
    ports:
      - {name: r_port_1, type: read, bandwidth_min: 64, bandwidth_max: 512, allocation: ["I1, tl", "O, tl", "O, th"]}
      - {name: w_port_1, type: write, bandwidth_min: 64, bandwidth_max: 512, allocation: ["I1, fh", "O, fh", "O, fl"]}

  # Off chip, over one port.
  dram:
    size: 17179869184  # 2 GiB
    r_cost: 650.0
    w_cost: 700.0
    area: 0
    latency: 1
    operands: [I1, I2, O]
    served_dimensions: [D1, D2, D3]
    ports:
      - {name: rw_port_1, type: read_write, bandwidth_min: 64, bandwidth_max: 64, allocation: ["I1, tl", "I2, tl", "O, tl", "O, fl"]}
