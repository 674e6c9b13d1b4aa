# AMD Instinct MI200: resources, hazards and matrix passes of the cycle model
name: gfx90a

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
    slots: 3
    plus_passes: true
  - first: {classes: [mfma], operand: defs}
    second: {classes: [valu, trans, acc_read, acc_write], operand: defs}
    slots: 3
    plus_passes: true
  # It is the next one's accumulator input.
  - first: {classes: [mfma], operand: defs}
    second: {classes: [mfma], operand: src_c}
    sharing: part
    slots: 0
    plus_passes: true
  # Vector arithmetic overwrites an accumulator input.
  - first: {classes: [mfma], operand: src_c}
    second: {classes: [valu, trans, acc_read, acc_write], operand: defs}
    if_passes: 2
    slots: 1
  - first: {classes: [mfma], operand: src_c}
    second: {classes: [valu, trans, acc_read, acc_write], operand: defs}
    if_passes: 8
    slots: 11
  - first: {classes: [mfma], operand: src_c}
    second: {classes: [valu, trans, acc_read, acc_write], operand: defs}
    if_passes: 16
    slots: 19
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

# As in LLVM 19's scheduling model.
passes:
  v_mfma_f32_16x16x16bf16_1k: 8
  v_mfma_f32_16x16x16f16: 8
  v_mfma_f32_16x16x1f32: 8
  v_mfma_f32_16x16x2bf16: 8
  v_mfma_f32_16x16x4bf16_1k: 8
  v_mfma_f32_16x16x4f16: 8
  v_mfma_f32_16x16x4f32: 8
  v_mfma_f32_16x16x8bf16: 8
  v_mfma_f32_32x32x1f32: 16
  v_mfma_f32_32x32x2bf16: 16
  v_mfma_f32_32x32x2f32: 16
  v_mfma_f32_32x32x4bf16: 16
  v_mfma_f32_32x32x4bf16_1k: 16
  v_mfma_f32_32x32x4f16: 16
  v_mfma_f32_32x32x8bf16_1k: 16
  v_mfma_f32_32x32x8f16: 16
  v_mfma_f32_4x4x1f32: 2
  v_mfma_f32_4x4x2bf16: 2
  v_mfma_f32_4x4x4bf16_1k: 2
  v_mfma_f32_4x4x4f16: 2
  v_mfma_f64_16x16x4f64: 8
  v_mfma_f64_4x4x4f64: 4
  v_mfma_i32_16x16x16i8: 8
  v_mfma_i32_16x16x4i8: 8
  v_mfma_i32_32x32x4i8: 16
  v_mfma_i32_32x32x8i8: 16
  v_mfma_i32_4x4x4i8: 2
