# One encoder block of BERT-base on 128 tokens
#
# Shapes from Devlin, Chang, Lee and Toutanova, "BERT: Pre-training of Deep Bidirectional
# Transformers for Language Understanding" (2019): width 768, 12 heads of 64, feed-forward width 3,072.
# D counts tokens, C the inputs of a product, K its outputs and H the heads. Softmax, GELU and layer
# normalisation are left out. In `operand_source` a layer's own id marks a weight or the tokens.

# The token embeddings plus the learned position embeddings.
- id: 0
  name: add_positions
  operator_type: Add
  equation: O[d][k]=I[d][k]+W[d][k]
  loop_dims: [D, K]
  loop_sizes: [128, 768]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 0, W: 0}

# Self-attention.
- id: 1
  name: query
  operator_type: Gemm
  equation: O[d][k]+=I[d][c]*W[c][k]
  loop_dims: [C, D, K]
  loop_sizes: [768, 128, 768]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 0, W: 1}

- id: 2
  name: key
  operator_type: Gemm
  equation: O[d][k]+=I[d][c]*W[c][k]
  loop_dims: [C, D, K]
  loop_sizes: [768, 128, 768]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 0, W: 2}

- id: 3
  name: value
  operator_type: Gemm
  equation: O[d][k]+=I[d][c]*W[c][k]
  loop_dims: [C, D, K]
  loop_sizes: [768, 128, 768]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 0, W: 3}

# In these two products W is an activation: the keys, then the values.
- id: 4
  name: scores
  operator_type: Gemm
  equation: O[h][d][k]+=I[h][d][c]*W[h][c][k]
  loop_dims: [C, D, K, H]
  loop_sizes: [64, 128, 128, 12]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 1, W: 2}

- id: 5
  name: context
  operator_type: Gemm
  equation: O[h][d][k]+=I[h][d][c]*W[h][c][k]
  loop_dims: [C, D, K, H]
  loop_sizes: [128, 128, 64, 12]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 4, W: 3}

- id: 6
  name: attention_output
  operator_type: Gemm
  equation: O[d][k]+=I[d][c]*W[c][k]
  loop_dims: [C, D, K]
  loop_sizes: [768, 128, 768]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 5, W: 6}

- id: 7
  name: attention_add
  operator_type: Add
  equation: O[d][k]=I[d][k]+W[d][k]
  loop_dims: [D, K]
  loop_sizes: [128, 768]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 6, W: 0}

# The feed-forward network.
- id: 8
  name: feed_forward_1
  operator_type: Gemm
  equation: O[d][k]+=I[d][c]*W[c][k]
  loop_dims: [C, D, K]
  loop_sizes: [768, 128, 3072]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 7, W: 8}

- id: 9
  name: feed_forward_2
  operator_type: Gemm
  equation: O[d][k]+=I[d][c]*W[c][k]
  loop_dims: [C, D, K]
  loop_sizes: [3072, 128, 768]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 8, W: 9}

- id: 10
  name: feed_forward_add
  operator_type: Add
  equation: O[d][k]=I[d][k]+W[d][k]
  loop_dims: [D, K]
  loop_sizes: [128, 768]
  dimension_relations: []
  operand_precision: {W: 8, I: 8, O: 16, O_final: 8}
  operand_source: {I: 9, W: 7}
