# Unconnected layers, small enough for every exact engine
- id: 0
  name: matmul
  operator_type: Gemm
  equation: O[d][k]+=I[d][c]*W[c][k]
  loop_dims: [D, C, K]
  loop_sizes: [12, 64, 96]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {W: 0, I: 0}

- id: 1
  name: matmul_tall
  operator_type: Gemm
  equation: O[d][k]+=I[d][c]*W[c][k]
  loop_dims: [D, C, K]
  loop_sizes: [60, 64, 64]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {W: 1, I: 1}

- id: 2
  name: matrix_vector
  operator_type: Gemm
  equation: O[d][k]+=I[d][c]*W[c][k]
  loop_dims: [D, C, K]
  loop_sizes: [1, 256, 160]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {W: 2, I: 2}

- id: 3
  name: pointwise
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c]*I[c][oy][ox]
  loop_dims: [K, C, OY, OX]
  loop_sizes: [64, 64, 7, 7]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {W: 3, I: 3}

- id: 4
  name: conv_1d
  operator_type: Conv
  equation: O[k][ox]+=W[k][c][fx]*I[c][ix]
  loop_dims: [K, C, OX, FX]
  loop_sizes: [64, 32, 20, 5]
  dimension_relations: [ix=1*ox+1*fx]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {W: 4, I: 4}

- id: 5
  name: conv_3x3
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c][fy][fx]*I[c][iy][ix]
  loop_dims: [K, C, OY, OX, FY, FX]
  loop_sizes: [64, 32, 7, 7, 3, 3]
  dimension_relations: [ix=1*ox+1*fx, iy=1*oy+1*fy]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {W: 5, I: 5}

- id: 6
  name: conv_strided
  operator_type: Conv
  equation: O[k][oy][ox]+=W[k][c][fy][fx]*I[c][iy][ix]
  loop_dims: [K, C, OY, OX, FY, FX]
  loop_sizes: [32, 64, 5, 5, 3, 3]
  dimension_relations: [ix=2*ox+1*fx, iy=2*oy+1*fy]
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {W: 6, I: 6}
