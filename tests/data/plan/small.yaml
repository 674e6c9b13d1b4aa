# Two multipliers, with memories so small that tiny layers must trade energy against latency.
name: small
operational_array: {dimensions: [D1], sizes: [2], unit_energy: 0.25, unit_area: 1}
memories:
  registers:
    size: 96
    r_cost: 1
    w_cost: 1.5
    area: 0
    latency: 1
    operands: [I1, I2, O]
    served_dimensions: []
    ports:
      - {name: r_port_1, type: read, bandwidth_min: 8, bandwidth_max: 32, allocation: ["I1, tl", "I2, tl", "O, tl", "O, th"]}
      - {name: w_port_1, type: write, bandwidth_min: 8, bandwidth_max: 32, allocation: ["I1, fh", "I2, fh", "O, fh", "O, fl"]}
  flash:
    size: 4096
    r_cost: 90
    w_cost: 90
    area: 0
    latency: 1
    operands: [I2]
    served_dimensions: [D1]
    ports:
      - {name: r_port_1, type: read, bandwidth_min: 8, bandwidth_max: 32, allocation: ["I2, tl"]}
  sram:
    size: 4096
    r_cost: 4
    w_cost: 5
    area: 0
    latency: 1
    operands: [I1, O]
    served_dimensions: [D1]
    ports:
      - {name: rw_port_1, type: read_write, bandwidth_min: 4, bandwidth_max: 4, allocation: ["I1, tl", "O, tl", "O, fl"]}
