# Graphcore's Mk2 IPU (GC200): 1,472 tiles of 624 KiB
tiles: 1472
bytes_per_tile: 638976
exchange_bytes_per_cycle: 4  # may be a fraction
tiles_per_bus: 2             # 1 if tiles share no exchange bus
workers_per_tile: 6
conv_units:                  # the counts that a tile can run with
  f16: [16, 8]               # f16 inputs, f16 partial sums
  mixed: [8]                 # f16 inputs, f32 partial sums
  f32: [16, 8]
clock_ghz: 1.33              # for reports only
