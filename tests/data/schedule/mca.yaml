# The machine that llvm-mca simulates: nominal latencies, no hazards and no limit on memory accesses
name: llvm-mca
resources:
  vmem: {classes: [vmem_read, vmem_write], latency: 80}
  lds: {classes: [lds_read, lds_write], latency: 5}
  trans: {classes: [trans], latency: 4}
  mfma: {classes: [mfma], capacity: 1}
overwrite_waits: false
src_a_lead_cycles: 4
