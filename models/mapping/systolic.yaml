# Output channels by input channels on the systolic accelerator
#
# A layer takes the first entry with its name, else with its operator type, else `default`.
# A factor is cut down to what the layer has. An axis that is left out is generated.
- name: default
  spatial_mapping:
    D1: ["K, 32"]
    D2: ["C, 32"]
  memory_operand_links: {O: O, W: I2, I: I1}
  # To pin the innermost and the outermost loop, with "*" for any size:
  # temporal_ordering: [[FX, 3], ["*", "*"], [K, "*"]]

# Element-wise layers and pooling have only groups and positions to unroll.
- name: Add
  spatial_mapping_hint: &positions
    D1: [G]
    D2: [OX, OY]
- name: Pooling
  spatial_mapping_hint: *positions
