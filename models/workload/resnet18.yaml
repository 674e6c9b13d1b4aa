# ResNet-18 on one 224x224 image
#
# Shapes from He, Zhang, Ren and Sun, "Deep Residual Learning for Image Recognition" (2016).
# Activations and weights have 8 bits and partial sums 16. Batch normalisation is taken as folded
# into the weights, and activation functions are left out. Pooling and additions are layers, with
# one operation counted as one MAC. In `operand_source` a layer's own id marks a weight or the image.

# The stem takes 224x224 to 56x56.
- id: 0
  name: conv1
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c][fy][fx]*I[c][iy][ix]
  loop_dims: [K, C, OX, OY, FX, FY]
  loop_sizes: [64, 3, 112, 112, 7, 7]
  dimension_relations: [ix=2*ox+1*fx, iy=2*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [224, 224]
  padding: [[3, 3], [3, 3]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 0, W: 0}

- id: 1
  name: max_pool
  operator_type: Pooling
  equation: O[g][oy][ox]+=I[g][iy][ix]*W[]
  loop_dims: [G, OX, OY, FX, FY]
  loop_sizes: [64, 56, 56, 3, 3]
  dimension_relations: [ix=2*ox+1*fx, iy=2*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [112, 112]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 0, I: 8, O: 16, O_final: 8}
  operand_source: {I: 0, W: 1}

# Stage 2: two residual blocks of 64 channels at 56x56.
- id: 2
  name: res2a_1
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c][fy][fx]*I[c][iy][ix]
  loop_dims: [K, C, OX, OY, FX, FY]
  loop_sizes: [64, 64, 56, 56, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [56, 56]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 1, W: 2}

- id: 3
  name: res2a_2
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c][fy][fx]*I[c][iy][ix]
  loop_dims: [K, C, OX, OY, FX, FY]
  loop_sizes: [64, 64, 56, 56, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [56, 56]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 2, W: 3}

- id: 4
  name: res2a_add
  operator_type: Add
  equation: O[g][oy][ox]=W[g][oy][ox]+I[g][oy][ox]
  loop_dims: [G, OX, OY]
  loop_sizes: [64, 56, 56]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 3, W: 1}

- id: 5
  name: res2b_1
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c][fy][fx]*I[c][iy][ix]
  loop_dims: [K, C, OX, OY, FX, FY]
  loop_sizes: [64, 64, 56, 56, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [56, 56]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 4, W: 5}

- id: 6
  name: res2b_2
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c][fy][fx]*I[c][iy][ix]
  loop_dims: [K, C, OX, OY, FX, FY]
  loop_sizes: [64, 64, 56, 56, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [56, 56]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 5, W: 6}

- id: 7
  name: res2b_add
  operator_type: Add
  equation: O[g][oy][ox]=W[g][oy][ox]+I[g][oy][ox]
  loop_dims: [G, OX, OY]
  loop_sizes: [64, 56, 56]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 6, W: 4}

# Stage 3: two residual blocks of 128 channels at 28x28.
- id: 8
  name: res3a_1
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c][fy][fx]*I[c][iy][ix]
  loop_dims: [K, C, OX, OY, FX, FY]
  loop_sizes: [128, 64, 28, 28, 3, 3]
  dimension_relations: [ix=2*ox+1*fx, iy=2*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [56, 56]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 7, W: 8}

- id: 9
  name: res3a_2
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c][fy][fx]*I[c][iy][ix]
  loop_dims: [K, C, OX, OY, FX, FY]
  loop_sizes: [128, 128, 28, 28, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [28, 28]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 8, W: 9}

- id: 10
  name: res3a_shortcut
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c][fy][fx]*I[c][iy][ix]
  loop_dims: [K, C, OX, OY, FX, FY]
  loop_sizes: [128, 64, 28, 28, 1, 1]
  dimension_relations: [ix=2*ox+1*fx, iy=2*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [56, 56]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 7, W: 10}

- id: 11
  name: res3a_add
  operator_type: Add
  equation: O[g][oy][ox]=W[g][oy][ox]+I[g][oy][ox]
  loop_dims: [G, OX, OY]
  loop_sizes: [128, 28, 28]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 9, W: 10}

- id: 12
  name: res3b_1
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c][fy][fx]*I[c][iy][ix]
  loop_dims: [K, C, OX, OY, FX, FY]
  loop_sizes: [128, 128, 28, 28, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [28, 28]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 11, W: 12}

- id: 13
  name: res3b_2
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c][fy][fx]*I[c][iy][ix]
  loop_dims: [K, C, OX, OY, FX, FY]
  loop_sizes: [128, 128, 28, 28, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [28, 28]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 12, W: 13}

- id: 14
  name: res3b_add
  operator_type: Add
  equation: O[g][oy][ox]=W[g][oy][ox]+I[g][oy][ox]
  loop_dims: [G, OX, OY]
  loop_sizes: [128, 28, 28]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 13, W: 11}

# Stage 4: two residual blocks of 256 channels at 14x14.
- id: 15
  name: res4a_1
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c][fy][fx]*I[c][iy][ix]
  loop_dims: [K, C, OX, OY, FX, FY]
  loop_sizes: [256, 128, 14, 14, 3, 3]
  dimension_relations: [ix=2*ox+1*fx, iy=2*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [28, 28]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 14, W: 15}

- id: 16
  name: res4a_2
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c][fy][fx]*I[c][iy][ix]
  loop_dims: [K, C, OX, OY, FX, FY]
  loop_sizes: [256, 256, 14, 14, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [14, 14]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 15, W: 16}

- id: 17
  name: res4a_shortcut
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c][fy][fx]*I[c][iy][ix]
  loop_dims: [K, C, OX, OY, FX, FY]
  loop_sizes: [256, 128, 14, 14, 1, 1]
  dimension_relations: [ix=2*ox+1*fx, iy=2*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [28, 28]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 14, W: 17}

- id: 18
  name: res4a_add
  operator_type: Add
  equation: O[g][oy][ox]=W[g][oy][ox]+I[g][oy][ox]
  loop_dims: [G, OX, OY]
  loop_sizes: [256, 14, 14]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 16, W: 17}

- id: 19
  name: res4b_1
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c][fy][fx]*I[c][iy][ix]
  loop_dims: [K, C, OX, OY, FX, FY]
  loop_sizes: [256, 256, 14, 14, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [14, 14]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 18, W: 19}

- id: 20
  name: res4b_2
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c][fy][fx]*I[c][iy][ix]
  loop_dims: [K, C, OX, OY, FX, FY]
  loop_sizes: [256, 256, 14, 14, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [14, 14]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 19, W: 20}

- id: 21
  name: res4b_add
  operator_type: Add
  equation: O[g][oy][ox]=W[g][oy][ox]+I[g][oy][ox]
  loop_dims: [G, OX, OY]
  loop_sizes: [256, 14, 14]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 20, W: 18}

# Stage 5: two residual blocks of 512 channels at 7x7.
- id: 22
  name: res5a_1
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c][fy][fx]*I[c][iy][ix]
  loop_dims: [K, C, OX, OY, FX, FY]
  loop_sizes: [512, 256, 7, 7, 3, 3]
  dimension_relations: [ix=2*ox+1*fx, iy=2*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [14, 14]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 21, W: 22}

- id: 23
  name: res5a_2
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c][fy][fx]*I[c][iy][ix]
  loop_dims: [K, C, OX, OY, FX, FY]
  loop_sizes: [512, 512, 7, 7, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [7, 7]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 22, W: 23}

- id: 24
  name: res5a_shortcut
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c][fy][fx]*I[c][iy][ix]
  loop_dims: [K, C, OX, OY, FX, FY]
  loop_sizes: [512, 256, 7, 7, 1, 1]
  dimension_relations: [ix=2*ox+1*fx, iy=2*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [14, 14]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 21, W: 24}

- id: 25
  name: res5a_add
  operator_type: Add
  equation: O[g][oy][ox]=W[g][oy][ox]+I[g][oy][ox]
  loop_dims: [G, OX, OY]
  loop_sizes: [512, 7, 7]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 23, W: 24}

- id: 26
  name: res5b_1
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c][fy][fx]*I[c][iy][ix]
  loop_dims: [K, C, OX, OY, FX, FY]
  loop_sizes: [512, 512, 7, 7, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [7, 7]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 25, W: 26}

- id: 27
  name: res5b_2
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c][fy][fx]*I[c][iy][ix]
  loop_dims: [K, C, OX, OY, FX, FY]
  loop_sizes: [512, 512, 7, 7, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  pr_loop_dims: [IX, IY]
  pr_loop_sizes: [7, 7]
  padding: [[1, 1], [1, 1]]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 26, W: 27}

- id: 28
  name: res5b_add
  operator_type: Add
  equation: O[g][oy][ox]=W[g][oy][ox]+I[g][oy][ox]
  loop_dims: [G, OX, OY]
  loop_sizes: [512, 7, 7]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 27, W: 25}

# The classifier: the mean of each channel, then one score for each of 1,000 classes.
- id: 29
  name: average_pool
  operator_type: Pooling
  equation: O[g]+=I[g][oy][ox]*W[]
  loop_dims: [G, OX, OY]
  loop_sizes: [512, 7, 7]
  dimension_relations: []
  operand_precision: {W: 0, I: 8, O: 16, O_final: 8}
  operand_source: {I: 28, W: 29}

- id: 30
  name: classifier
  operator_type: Gemm
  equation: O[k]+=W[k][c]*I[c]
  loop_dims: [K, C]
  loop_sizes: [1000, 512]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 29, W: 30}
