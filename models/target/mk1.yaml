# Graphcore's Mk1 IPU (GC2): 1,216 tiles of 256 KiB
tiles: 1216
bytes_per_tile: 262144
exchange_bytes_per_cycle: 4  # may be a fraction
tiles_per_bus: 2             # 1 if tiles share no exchange bus
workers_per_tile: 6
conv_units:                  # the counts that a tile can run with
  f16: [8]                   # f16 inputs, f16 partial sums
  mixed: [8]                 # f16 inputs, f32 partial sums
  f32: [8]
clock_ghz: 1.6               # for reports only
