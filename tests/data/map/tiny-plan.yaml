# The mapping that docs/map.md walks through. Lists run innermost first.
spatial_mapping: {D1: [[K, 2]]}
temporal_levels:
  O: [[[OX, 2], [FX, 3], [C, 2]], [[OX, 3]], [[K, 2]]]
  W: [[[OX, 2], [FX, 3]], [[C, 2], [OX, 3], [K, 2]]]
  I: [[[OX, 2], [FX, 3], [C, 2], [OX, 3], [K, 2]], []]
