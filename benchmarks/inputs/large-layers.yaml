# Layers with up to 98,304 tiles, far more than those of ResNet-18.
- id: 0
  name: gemm
  operator_type: Gemm
  equation: O[d][k]+=I[d][c]*W[c][k]
  loop_dims: [D, C, K]
  loop_sizes: [2048, 12288, 4096]
  operand_precision: &bits {W: 8, I: 8, O: 16, O_final: 8}
- id: 1
  name: conv_batch_16
  operator_type: Conv
  equation: &conv O[b][k][oy][ox]+=W[k][c][fy][fx]*I[b][c][iy][ix]
  dimension_relations: &windows [ix=ox+fx, iy=oy+fy]
  loop_dims: [B, K, C, OX, OY, FX, FY]
  loop_sizes: [16, 256, 256, 56, 56, 3, 3]
  operand_precision: *bits
- id: 2
  name: conv_batch_8
  operator_type: Conv
  equation: *conv
  dimension_relations: *windows
  loop_dims: [B, K, C, OX, OY, FX, FY]
  loop_sizes: [8, 192, 96, 120, 120, 3, 3]
  operand_precision: *bits
