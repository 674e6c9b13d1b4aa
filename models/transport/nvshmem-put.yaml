# NVSHMEM put, with the figures of Ding, Williams, Liu and Li
latency_ns: 681.557846
# For messages of up to 1, 2, 4, ... words of 8 bytes. The last entry serves all larger ones.
bandwidth_gb_per_s: [0.003579, 0.007162, 0.014316, 0.027459, 0.057130, 0.114393, 0.229187, 0.458105]
memory_gb_per_s: 1.5
level_overhead_ns: 200
