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

# With xnack, a run of adjacent memory accesses may be replayed from its start.
xnack: true

# The least number of instructions or nops between two instructions, as in LLVM 22. The greatest
# that applies counts. Passes are the first one's.
has_all_hazards: true
hazards:
  # A matrix multiply's result is read, or overwritten by anything but another multiply.
  - first: {classes: [mfma], unless: [f64_inputs], operand: defs}
    second: {operand: uses}
    sharing: vector
    slots: 3
    plus_passes: true
  - first: {classes: [mfma], unless: [f64_inputs], operand: defs}
    second: {classes: [valu, trans, acc_read, acc_write, vmem_read, lds_read], operand: defs}
    sharing: vector
    slots: 3
    plus_passes: true
  # The same for f64, where a memory access that reads the result waits longer.
  - first: {traits: [f64_inputs], operand: defs}
    second: {operand: uses}
    sharing: vector
    if_passes: 4
    slots: 6
  - first: {traits: [f64_inputs], operand: defs}
    second: {classes: [valu, trans, acc_read, acc_write, vmem_read, lds_read], operand: defs}
    sharing: vector
    if_passes: 4
    slots: 6
  - first: {traits: [f64_inputs], operand: defs}
    second: {classes: [vmem_read, vmem_write, lds_read, lds_write], operand: uses}
    sharing: vector
    if_passes: 4
    slots: 9
  - first: {traits: [f64_inputs], operand: defs}
    second: {classes: [valu, trans, acc_read, acc_write, mfma], operand: uses}
    sharing: vector
    if_passes: 8
    slots: 11
  - first: {traits: [f64_inputs], operand: defs}
    second: {classes: [valu, trans, acc_read, acc_write, vmem_read, lds_read], operand: defs}
    sharing: vector
    if_passes: 8
    slots: 11
  - first: {traits: [f64_inputs], operand: defs}
    second: {classes: [vmem_read, vmem_write, lds_read, lds_write], operand: uses}
    sharing: vector
    if_passes: 8
    slots: 18
  # The result is the next multiply's accumulator input.
  - first: {classes: [mfma], unless: [f64_inputs], operand: defs}
    second: {classes: [mfma], unless: [f64_inputs], operand: src_c}
    sharing: part
    slots: 0
    plus_passes: true
  - first: {classes: [mfma], unless: [f64_inputs], operand: defs}
    second: {traits: [f64_inputs], operand: src_c}
    sharing: part
    slots: 1
    plus_passes: true
  - first: {traits: [f64_inputs], operand: defs}
    second: {traits: [f64_inputs], operand: src_c}
    sharing: part
    if_passes: 4
    slots: 4
  - first: {traits: [f64_inputs], operand: defs}
    second: {traits: [f64_inputs], operand: src_c}
    sharing: part
    if_passes: 8
    slots: 9
  - first: {traits: [f64_inputs], operand: defs}
    second: {traits: [f64_inputs], operand: src_c}
    sharing: all
    if_passes: 4
    slots: 4
  # An accumulator input is overwritten.
  - first: {classes: [mfma], unless: [f64_inputs], operand: src_c}
    second: {classes: [valu, trans, acc_read, acc_write, vmem_read, lds_read], operand: defs}
    sharing: vector
    slots: -1
    plus_passes: true
  # Vector arithmetic feeds a matrix multiply.
  - first: {classes: [valu, trans, acc_read, acc_write], unless: [dot], operand: defs}
    second: {classes: [mfma], operand: uses}
    slots: 2
  - first: {classes: [valu, trans, acc_read, acc_write], unless: [dot], operand: defs}
    second: {classes: [mfma], operand: src_c}
    slots: 2
  # LLVM asks for no slots after a dot product; it gets those of any other reader.
  - first: {traits: [dot], operand: defs}
    second: {classes: [mfma], operand: uses}
    slots: 3
    precaution: true
  - first: {traits: [dot], operand: defs}
    second: {classes: [mfma], operand: src_c}
    slots: 3
    precaution: true
  # An f64 multiply holds the unit that f64 arithmetic uses.
  - first: {traits: [f64_inputs]}
    second: {traits: [fma_f64]}
    sharing: nothing
    slots: 2
  # With an f64 multiply between them, a memory access does not wait for vector arithmetic.
  - first: {classes: [valu, trans, acc_read, acc_write], operand: defs}
    second: {classes: [vmem_read, vmem_write, lds_read, lds_write], operand: uses}
    sharing: vector
    if_between: [f64_inputs]
    slots: 2
  # A dot product's result is touched, other than as the accumulator of the same instruction.
  - first: {traits: [dot], operand: defs}
    second: {classes: [valu, trans, acc_read, acc_write, vmem_read, vmem_write, lds_read, lds_write], operand: uses}
    if_same_mnemonic: false
    slots: 3
  - first: {traits: [dot], operand: defs}
    second: {classes: [valu, trans, acc_read, acc_write, vmem_read, lds_read], operand: defs}
    if_same_mnemonic: false
    slots: 3
  - first: {traits: [dot], operand: defs}
    second: {traits: [dot], operand: hazard_uses}
    slots: 3
  # Vector arithmetic writes a scalar register.
  - first: {classes: [valu, trans, acc_read, acc_write], operand: defs}
    second: {classes: [vmem_read, vmem_write], operand: uses}
    sharing: scalar
    slots: 5
  - first: {classes: [valu, trans, acc_read, acc_write], operand: defs}
    second: {traits: [reads_lane, writes_lane], operand: hazard_uses}
    sharing: scalar
    slots: 4
  - first: {classes: [valu, trans, acc_read, acc_write], operand: defs}
    second: {traits: [div_fmas], operand: uses}
    sharing: vcc
    slots: 4
  # It writes exec.
  - first: {classes: [valu, trans, acc_read, acc_write], operand: defs}
    second: {classes: [vmem_read, vmem_write]}
    sharing: exec
    slots: 5
  - first: {classes: [valu, trans, acc_read, acc_write], operand: defs}
    second: {traits: [dpp]}
    sharing: exec
    slots: 5
  - first: {classes: [valu, trans, acc_read, acc_write], operand: defs}
    second: {classes: [mfma]}
    sharing: exec
    slots: 4
  # A fresh value is read across lanes.
  - first: {operand: defs}
    second: {traits: [dpp], operand: uses}
    sharing: vector
    slots: 2
  # The data of a store of more than 64 bits is overwritten.
  - first: {traits: [wide_store], unless: [scalar_offset], operand: hazard_uses}
    second: {classes: [valu, trans, acc_read, acc_write, mfma], operand: defs}
    slots: 1
  # Scalar arithmetic writes m0, or a hardware register is set.
  - first: {classes: [salu], operand: defs}
    second: {traits: [early_m0], operand: uses}
    sharing: m0
    slots: 1
  - first: {traits: [sets_hardware_register]}
    second: {traits: [sets_hardware_register, gets_hardware_register]}
    sharing: nothing
    slots: 2

# As in LLVM 22's scheduling model.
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
