# MobileNetV2 of width 1.0 on one 224x224 image
#
# Shapes from Sandler, Howard, Zhu, Zhmoginov and Chen, "MobileNetV2: Inverted Residuals and
# Linear Bottlenecks" (2018).
# Activations and weights have 8 bits and partial sums 16. Batch normalisation is taken as folded
# into the weights, and activation functions are left out. Pooling and additions are layers, with
# one operation counted as one MAC. In `operand_source` a layer's own id marks a weight or the image.

- id: 0
  name: conv1
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c][fy][fx]*I[c][iy][ix]
  loop_dims: [K, C, OX, OY, FX, FY]
  loop_sizes: [32, 3, 112, 112, 3, 3]
  dimension_relations: [ix=2*ox+1*fx, iy=2*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [224, 224]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 0, W: 0}

# Block 1: 32 channels at 112x112 to 16 at 112x112.
- id: 1
  name: block1_depthwise
  operator_type: Conv
  equation: O[g][oy][ox]+=W[g][fy][fx]*I[g][iy][ix]
  loop_dims: [G, OX, OY, FX, FY]
  loop_sizes: [32, 112, 112, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [112, 112]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 0, W: 1}

- id: 2
  name: block1_project
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [16, 32, 112, 112]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 1, W: 2}

# Block 2: 16 channels at 112x112 to 24 at 56x56, through 96.
- id: 3
  name: block2_expand
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [96, 16, 112, 112]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 2, W: 3}

- id: 4
  name: block2_depthwise
  operator_type: Conv
  equation: O[g][oy][ox]+=W[g][fy][fx]*I[g][iy][ix]
  loop_dims: [G, OX, OY, FX, FY]
  loop_sizes: [96, 56, 56, 3, 3]
  dimension_relations: [ix=2*ox+1*fx, iy=2*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [112, 112]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 3, W: 4}

- id: 5
  name: block2_project
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [24, 96, 56, 56]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 4, W: 5}

# Block 3: 24 channels at 56x56 to 24 at 56x56, through 144.
- id: 6
  name: block3_expand
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [144, 24, 56, 56]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 5, W: 6}

- id: 7
  name: block3_depthwise
  operator_type: Conv
  equation: O[g][oy][ox]+=W[g][fy][fx]*I[g][iy][ix]
  loop_dims: [G, OX, OY, FX, FY]
  loop_sizes: [144, 56, 56, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [56, 56]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 6, W: 7}

- id: 8
  name: block3_project
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [24, 144, 56, 56]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 7, W: 8}

- id: 9
  name: block3_add
  operator_type: Add
  equation: O[g][oy][ox]=W[g][oy][ox]+I[g][oy][ox]
  loop_dims: [G, OX, OY]
  loop_sizes: [24, 56, 56]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 8, W: 5}

# Block 4: 24 channels at 56x56 to 32 at 28x28, through 144.
- id: 10
  name: block4_expand
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [144, 24, 56, 56]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 9, W: 10}

- id: 11
  name: block4_depthwise
  operator_type: Conv
  equation: O[g][oy][ox]+=W[g][fy][fx]*I[g][iy][ix]
  loop_dims: [G, OX, OY, FX, FY]
  loop_sizes: [144, 28, 28, 3, 3]
  dimension_relations: [ix=2*ox+1*fx, iy=2*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [56, 56]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 10, W: 11}

- id: 12
  name: block4_project
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [32, 144, 28, 28]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 11, W: 12}

# Block 5: 32 channels at 28x28 to 32 at 28x28, through 192.
- id: 13
  name: block5_expand
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [192, 32, 28, 28]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 12, W: 13}

- id: 14
  name: block5_depthwise
  operator_type: Conv
  equation: O[g][oy][ox]+=W[g][fy][fx]*I[g][iy][ix]
  loop_dims: [G, OX, OY, FX, FY]
  loop_sizes: [192, 28, 28, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [28, 28]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 13, W: 14}

- id: 15
  name: block5_project
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [32, 192, 28, 28]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 14, W: 15}

- id: 16
  name: block5_add
  operator_type: Add
  equation: O[g][oy][ox]=W[g][oy][ox]+I[g][oy][ox]
  loop_dims: [G, OX, OY]
  loop_sizes: [32, 28, 28]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 15, W: 12}

# Block 6: 32 channels at 28x28 to 32 at 28x28, through 192.
- id: 17
  name: block6_expand
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [192, 32, 28, 28]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 16, W: 17}

- id: 18
  name: block6_depthwise
  operator_type: Conv
  equation: O[g][oy][ox]+=W[g][fy][fx]*I[g][iy][ix]
  loop_dims: [G, OX, OY, FX, FY]
  loop_sizes: [192, 28, 28, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [28, 28]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 17, W: 18}

- id: 19
  name: block6_project
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [32, 192, 28, 28]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 18, W: 19}

- id: 20
  name: block6_add
  operator_type: Add
  equation: O[g][oy][ox]=W[g][oy][ox]+I[g][oy][ox]
  loop_dims: [G, OX, OY]
  loop_sizes: [32, 28, 28]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 19, W: 16}

# Block 7: 32 channels at 28x28 to 64 at 14x14, through 192.
- id: 21
  name: block7_expand
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [192, 32, 28, 28]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 20, W: 21}

- id: 22
  name: block7_depthwise
  operator_type: Conv
  equation: O[g][oy][ox]+=W[g][fy][fx]*I[g][iy][ix]
  loop_dims: [G, OX, OY, FX, FY]
  loop_sizes: [192, 14, 14, 3, 3]
  dimension_relations: [ix=2*ox+1*fx, iy=2*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [28, 28]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 21, W: 22}

- id: 23
  name: block7_project
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [64, 192, 14, 14]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 22, W: 23}

# Block 8: 64 channels at 14x14 to 64 at 14x14, through 384.
- id: 24
  name: block8_expand
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [384, 64, 14, 14]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 23, W: 24}

- id: 25
  name: block8_depthwise
  operator_type: Conv
  equation: O[g][oy][ox]+=W[g][fy][fx]*I[g][iy][ix]
  loop_dims: [G, OX, OY, FX, FY]
  loop_sizes: [384, 14, 14, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [14, 14]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 24, W: 25}

- id: 26
  name: block8_project
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [64, 384, 14, 14]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 25, W: 26}

- id: 27
  name: block8_add
  operator_type: Add
  equation: O[g][oy][ox]=W[g][oy][ox]+I[g][oy][ox]
  loop_dims: [G, OX, OY]
  loop_sizes: [64, 14, 14]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 26, W: 23}

# Block 9: 64 channels at 14x14 to 64 at 14x14, through 384.
- id: 28
  name: block9_expand
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [384, 64, 14, 14]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 27, W: 28}

- id: 29
  name: block9_depthwise
  operator_type: Conv
  equation: O[g][oy][ox]+=W[g][fy][fx]*I[g][iy][ix]
  loop_dims: [G, OX, OY, FX, FY]
  loop_sizes: [384, 14, 14, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [14, 14]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 28, W: 29}

- id: 30
  name: block9_project
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [64, 384, 14, 14]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 29, W: 30}

- id: 31
  name: block9_add
  operator_type: Add
  equation: O[g][oy][ox]=W[g][oy][ox]+I[g][oy][ox]
  loop_dims: [G, OX, OY]
  loop_sizes: [64, 14, 14]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 30, W: 27}

# Block 10: 64 channels at 14x14 to 64 at 14x14, through 384.
- id: 32
  name: block10_expand
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [384, 64, 14, 14]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 31, W: 32}

- id: 33
  name: block10_depthwise
  operator_type: Conv
  equation: O[g][oy][ox]+=W[g][fy][fx]*I[g][iy][ix]
  loop_dims: [G, OX, OY, FX, FY]
  loop_sizes: [384, 14, 14, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [14, 14]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 32, W: 33}

- id: 34
  name: block10_project
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [64, 384, 14, 14]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 33, W: 34}

- id: 35
  name: block10_add
  operator_type: Add
  equation: O[g][oy][ox]=W[g][oy][ox]+I[g][oy][ox]
  loop_dims: [G, OX, OY]
  loop_sizes: [64, 14, 14]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 34, W: 31}

# Block 11: 64 channels at 14x14 to 96 at 14x14, through 384.
- id: 36
  name: block11_expand
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [384, 64, 14, 14]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 35, W: 36}

- id: 37
  name: block11_depthwise
  operator_type: Conv
  equation: O[g][oy][ox]+=W[g][fy][fx]*I[g][iy][ix]
  loop_dims: [G, OX, OY, FX, FY]
  loop_sizes: [384, 14, 14, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [14, 14]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 36, W: 37}

- id: 38
  name: block11_project
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [96, 384, 14, 14]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 37, W: 38}

# Block 12: 96 channels at 14x14 to 96 at 14x14, through 576.
- id: 39
  name: block12_expand
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [576, 96, 14, 14]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 38, W: 39}

- id: 40
  name: block12_depthwise
  operator_type: Conv
  equation: O[g][oy][ox]+=W[g][fy][fx]*I[g][iy][ix]
  loop_dims: [G, OX, OY, FX, FY]
  loop_sizes: [576, 14, 14, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [14, 14]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 39, W: 40}

- id: 41
  name: block12_project
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [96, 576, 14, 14]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 40, W: 41}

- id: 42
  name: block12_add
  operator_type: Add
  equation: O[g][oy][ox]=W[g][oy][ox]+I[g][oy][ox]
  loop_dims: [G, OX, OY]
  loop_sizes: [96, 14, 14]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 41, W: 38}

# Block 13: 96 channels at 14x14 to 96 at 14x14, through 576.
- id: 43
  name: block13_expand
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [576, 96, 14, 14]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 42, W: 43}

- id: 44
  name: block13_depthwise
  operator_type: Conv
  equation: O[g][oy][ox]+=W[g][fy][fx]*I[g][iy][ix]
  loop_dims: [G, OX, OY, FX, FY]
  loop_sizes: [576, 14, 14, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [14, 14]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 43, W: 44}

- id: 45
  name: block13_project
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [96, 576, 14, 14]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 44, W: 45}

- id: 46
  name: block13_add
  operator_type: Add
  equation: O[g][oy][ox]=W[g][oy][ox]+I[g][oy][ox]
  loop_dims: [G, OX, OY]
  loop_sizes: [96, 14, 14]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 45, W: 42}

# Block 14: 96 channels at 14x14 to 160 at 7x7, through 576.
- id: 47
  name: block14_expand
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [576, 96, 14, 14]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 46, W: 47}

- id: 48
  name: block14_depthwise
  operator_type: Conv
  equation: O[g][oy][ox]+=W[g][fy][fx]*I[g][iy][ix]
  loop_dims: [G, OX, OY, FX, FY]
  loop_sizes: [576, 7, 7, 3, 3]
  dimension_relations: [ix=2*ox+1*fx, iy=2*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [14, 14]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 47, W: 48}

- id: 49
  name: block14_project
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [160, 576, 7, 7]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 48, W: 49}

# Block 15: 160 channels at 7x7 to 160 at 7x7, through 960.
- id: 50
  name: block15_expand
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [960, 160, 7, 7]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 49, W: 50}

- id: 51
  name: block15_depthwise
  operator_type: Conv
  equation: O[g][oy][ox]+=W[g][fy][fx]*I[g][iy][ix]
  loop_dims: [G, OX, OY, FX, FY]
  loop_sizes: [960, 7, 7, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [7, 7]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 50, W: 51}

- id: 52
  name: block15_project
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [160, 960, 7, 7]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 51, W: 52}

- id: 53
  name: block15_add
  operator_type: Add
  equation: O[g][oy][ox]=W[g][oy][ox]+I[g][oy][ox]
  loop_dims: [G, OX, OY]
  loop_sizes: [160, 7, 7]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 52, W: 49}

# Block 16: 160 channels at 7x7 to 160 at 7x7, through 960.
- id: 54
  name: block16_expand
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [960, 160, 7, 7]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 53, W: 54}

- id: 55
  name: block16_depthwise
  operator_type: Conv
  equation: O[g][oy][ox]+=W[g][fy][fx]*I[g][iy][ix]
  loop_dims: [G, OX, OY, FX, FY]
  loop_sizes: [960, 7, 7, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [7, 7]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 54, W: 55}

- id: 56
  name: block16_project
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [160, 960, 7, 7]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 55, W: 56}

- id: 57
  name: block16_add
  operator_type: Add
  equation: O[g][oy][ox]=W[g][oy][ox]+I[g][oy][ox]
  loop_dims: [G, OX, OY]
  loop_sizes: [160, 7, 7]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 56, W: 53}

# Block 17: 160 channels at 7x7 to 320 at 7x7, through 960.
- id: 58
  name: block17_expand
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [960, 160, 7, 7]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 57, W: 58}

- id: 59
  name: block17_depthwise
  operator_type: Conv
  equation: O[g][oy][ox]+=W[g][fy][fx]*I[g][iy][ix]
  loop_dims: [G, OX, OY, FX, FY]
  loop_sizes: [960, 7, 7, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [7, 7]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 58, W: 59}

- id: 60
  name: block17_project
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [320, 960, 7, 7]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 59, W: 60}

- id: 61
  name: conv_last
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OX, OY]
  loop_sizes: [1280, 320, 7, 7]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 60, W: 61}

# The classifier: the mean of each channel, then one score for each of 1,000 classes.
- id: 62
  name: average_pool
  operator_type: Pooling
  equation: O[g]+=I[g][oy][ox]*W[]
  loop_dims: [G, OX, OY]
  loop_sizes: [1280, 7, 7]
  dimension_relations: []
  operand_precision: {W: 0, I: 8, O: 16, O_final: 8}
  operand_source: {I: 61, W: 62}

- id: 63
  name: classifier
  operator_type: Gemm
  equation: O[k]+=W[k][c]*I[c]
  loop_dims: [K, C]
  loop_sizes: [1000, 1280]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 62, W: 63}
