# A small edge NPU in the short form: a clock, sizes with units, and one bandwidth for each memory
#
# The costs are illustrative: plausible in ratio, and those of no real chip. Energies are pJ for one
# access as wide as the bandwidth, and areas mm². A bare bandwidth is bits per cycle.
# Memories are listed from the array outwards. One holds all of I1 (inputs), I2 (weights) and
# O (outputs) and serves the whole array, unless it says otherwise.
name: npu
clock_mhz: 1000
operational_array: {sizes: 16x16, unit_energy: 0.05, unit_area: 0.0004}
memories:
  weight_regs:  # beside each multiplier
    {size: 16B, bandwidth: 8, r_cost: 0.04, w_cost: 0.05, area: 0.0001, operands: [I2], served_dimensions: []}
  accumulators:  # at the foot of each column
    {size: 512B, bandwidth: 64, bandwidth_min: 16, r_cost: 0.6, w_cost: 0.7, area: 0.002, operands: [O], served_dimensions: [D2]}
  buffer: {size: 512KiB, bandwidth: 512, bandwidth_min: 64, r_cost: 64, w_cost: 69, area: 0.55}
  dram: {size: 8GiB, bandwidth: 128, bandwidth_min: 64, r_cost: 1100, w_cost: 1200}
vector_unit: {lanes: 16, unit_energy: 0.3, unit_area: 0.002, memory: buffer}
