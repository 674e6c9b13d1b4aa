# AMD Instinct MI300: resources, hazards and matrix passes of the cycle model
name: gfx942

# A cycle is one issue slot, and one pass of a matrix multiply. The memory figures are
# rocRoller's tuning values, not measurements. A class that is not listed takes one cycle.
resources:
  vmem: {classes: [vmem_read, vmem_write], latency: 75, capacity: 4}
  lds: {classes: [lds_read, lds_write], latency: 20, capacity: 4}
  mfma: {classes: [mfma], capacity: 1} # the latency is the instruction's passes

counter_limits: {vm: 63, lgkm: 15, exp: 7}
registers: {scalar: 102, vector: 256}

# The least number of instructions or nops between two instructions whose operands share a
# register. The greatest that applies counts. Passes and f32 inputs are the first one's.
hazards:
  # A matrix multiply's result is read, or overwritten by vector arithmetic.
  - first: {classes: [mfma], operand: defs}
    second: {operand: uses}
    if_f32_inputs: false
    slots: 3
    plus_passes: true
  - first: {classes: [mfma], operand: defs}
    second: {operand: uses}
    if_f32_inputs: true
    slots: 2
    plus_passes: true
  - first: {classes: [mfma], operand: defs}
    second: {classes: [valu, trans, acc_read, acc_write], operand: defs}
    if_f32_inputs: false
    slots: 3
    plus_passes: true
  - first: {classes: [mfma], operand: defs}
    second: {classes: [valu, trans, acc_read, acc_write], operand: defs}
    if_f32_inputs: true
    slots: 2
    plus_passes: true
  # It is the next one's accumulator input.
  - first: {classes: [mfma], operand: defs}
    second: {classes: [mfma], operand: src_c}
    sharing: part
    if_f32_inputs: false
    slots: 1
    plus_passes: true
  - first: {classes: [mfma], operand: defs}
    second: {classes: [mfma], operand: src_c}
    sharing: part
    if_f32_inputs: true
    slots: 0
    plus_passes: true
  - first: {classes: [mfma], operand: defs}
    second: {classes: [mfma], operand: src_c}
    sharing: all
    if_passes: 2
    slots: 2
  # Vector arithmetic overwrites an accumulator input.
  - first: {classes: [mfma], operand: src_c}
    second: {classes: [valu, trans, acc_read, acc_write], operand: defs}
    slots: -1
    plus_passes: true
  # Vector arithmetic feeds a matrix multiply, or a memory access's scalar operand.
  - first: {classes: [valu, trans, acc_read, acc_write], operand: defs}
    second: {classes: [mfma], operand: uses}
    slots: 2
  - first: {classes: [valu, trans, acc_read, acc_write], operand: defs}
    second: {classes: [mfma], operand: src_c}
    slots: 2
  - first: {classes: [valu, trans, acc_read, acc_write], operand: defs}
    second: {classes: [vmem_read, vmem_write], operand: uses}
    sharing: scalar
    slots: 5
  # Other vector arithmetic reads a transcendental's result, or a fresh vcc.
  - first: {classes: [trans], operand: defs}
    second: {classes: [valu, acc_read, acc_write], operand: uses}
    slots: 1
  - first: {classes: [valu, trans, acc_read, acc_write], operand: defs}
    second: {classes: [valu, trans, acc_read, acc_write], operand: uses}
    sharing: vcc
    slots: 2

# As in LLVM 19's scheduling model.
passes:
  v_mfma_f32_16x16x16_bf16: 4
  v_mfma_f32_16x16x16_f16: 4
  v_mfma_f32_16x16x1_4b_f32: 8
  v_mfma_f32_16x16x32_bf8_bf8: 4
  v_mfma_f32_16x16x32_bf8_fp8: 4
  v_mfma_f32_16x16x32_fp8_bf8: 4
  v_mfma_f32_16x16x32_fp8_fp8: 4
  v_mfma_f32_16x16x4_4b_bf16: 8
  v_mfma_f32_16x16x4_4b_f16: 8
  v_mfma_f32_16x16x4_f32: 8
  v_mfma_f32_16x16x8_xf32: 4
  v_mfma_f32_32x32x16_bf8_bf8: 8
  v_mfma_f32_32x32x16_bf8_fp8: 8
  v_mfma_f32_32x32x16_fp8_bf8: 8
  v_mfma_f32_32x32x16_fp8_fp8: 8
  v_mfma_f32_32x32x1_2b_f32: 16
  v_mfma_f32_32x32x2_f32: 16
  v_mfma_f32_32x32x4_2b_bf16: 16
  v_mfma_f32_32x32x4_2b_f16: 16
  v_mfma_f32_32x32x4_xf32: 8
  v_mfma_f32_32x32x8_bf16: 8
  v_mfma_f32_32x32x8_f16: 8
  v_mfma_f32_4x4x1_16b_f32: 2
  v_mfma_f32_4x4x4_16b_bf16: 2
  v_mfma_f32_4x4x4_16b_f16: 2
  v_mfma_f64_16x16x4_f64: 8
  v_mfma_f64_4x4x4_4b_f64: 4
  v_mfma_i32_16x16x32_i8: 4
  v_mfma_i32_16x16x4_4b_i8: 8
  v_mfma_i32_32x32x16_i8: 8
  v_mfma_i32_32x32x4_2b_i8: 16
  v_mfma_i32_4x4x4_16b_i8: 2
  v_smfmac_f32_16x16x32_bf16: 4
  v_smfmac_f32_16x16x32_f16: 4
  v_smfmac_f32_16x16x64_bf8_bf8: 4
  v_smfmac_f32_16x16x64_bf8_fp8: 4
  v_smfmac_f32_16x16x64_fp8_bf8: 4
  v_smfmac_f32_16x16x64_fp8_fp8: 4
  v_smfmac_f32_32x32x16_bf16: 8
  v_smfmac_f32_32x32x16_f16: 8
  v_smfmac_f32_32x32x32_bf8_bf8: 8
  v_smfmac_f32_32x32x32_bf8_fp8: 8
  v_smfmac_f32_32x32x32_fp8_bf8: 8
  v_smfmac_f32_32x32x32_fp8_fp8: 8
  v_smfmac_i32_16x16x64_i8: 4
  v_smfmac_i32_32x32x32_i8: 8
