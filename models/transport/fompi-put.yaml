# One-sided foMPI put on Cori KNL, with the figures of Ding, Williams, Liu and Li
latency_ns: 481.557846
# For messages of up to 1, 2, 4, ... words of 8 bytes. The last entry serves all larger ones.
bandwidth_gb_per_s: [0.032165, 0.040741, 0.080295, 0.165825, 0.32415, 0.963243, 2.466354, 5.875487]
memory_gb_per_s: 1.5
level_overhead_ns: 200
