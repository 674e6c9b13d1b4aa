# NVSHMEM get, with the figures of Ding, Williams, Liu and Li
latency_ns: 702.324104
# For messages of up to 1, 2, 4, ... words of 8 bytes. The last entry serves all larger ones.
bandwidth_gb_per_s: [0.002454, 0.004931, 0.009379, 0.019174, 0.038819, 0.076845, 0.150501, 0.292517]
memory_gb_per_s: 1.5
level_overhead_ns: 200
