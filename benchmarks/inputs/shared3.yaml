# A hard case: all three operands share every memory.
name: shared3
operational_array: {dimensions: [D1, D2], sizes: [16, 16], unit_energy: 0.04, unit_area: 1}
memories:
  rf:
    size: 512
    r_cost: 0.4
    w_cost: 0.4
    area: 0
    latency: 1
    operands: [I1, I2, O]
    served_dimensions: []
    ports:
      - name: r_port_1
        type: read
        bandwidth_min: 8
        bandwidth_max: 32
        allocation: ["I1, tl", "I2, tl", "O, tl", "O, th"]
      - name: w_port_1
        type: write
        bandwidth_min: 8
        bandwidth_max: 32
        allocation: ["I1, fh", "I2, fh", "O, fh", "O, fl"]
  l1:
    size: 131072
    r_cost: 12
    w_cost: 14
    area: 0
    latency: 1
    operands: [I1, I2, O]
    served_dimensions: [D1, D2]
    ports:
      - name: r_port_1
        type: read
        bandwidth_min: 64
        bandwidth_max: 512
        allocation: ["I1, tl", "I2, tl", "O, tl", "O, th"]
      - name: w_port_1
        type: write
        bandwidth_min: 64
        bandwidth_max: 512
        allocation: ["I1, fh", "I2, fh", "O, fh", "O, fl"]
  l2:
    size: 1048576
    r_cost: 40
    w_cost: 45
    area: 0
    latency: 1
    operands: [I1, I2, O]
    served_dimensions: [D1, D2]
    ports:
      - name: r_port_1
        type: read
        bandwidth_min: 64
        bandwidth_max: 256
        allocation: ["I1, tl", "I2, tl", "O, tl", "O, th"]
      - name: w_port_1
        type: write
        bandwidth_min: 64
        bandwidth_max: 256
        allocation: ["I1, fh", "I2, fh", "O, fh", "O, fl"]
  dram:
    size: 10000000000
    r_cost: 700
    w_cost: 750
    area: 0
    latency: 1
    operands: [I1, I2, O]
    served_dimensions: [D1, D2]
    ports:
      - name: rw_port_1
        type: read_write
        bandwidth_min: 64
        bandwidth_max: 64
        allocation: ["I1, tl", "I2, tl", "O, tl", "O, th", "I1, fh", "I2, fh", "O, fh", "O, fl"]
