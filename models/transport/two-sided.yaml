# Two-sided MPI on Cori KNL, with the figures of Ding, Williams, Liu and Li
latency_ns: 11050.575972
# For messages of up to 1, 2, 4, ... words of 8 bytes. The last entry serves all larger ones.
bandwidth_gb_per_s: [0.020508, 0.033184, 0.062388, 0.11532, 0.242152, 0.651056, 1.078736, 1.677228]
memory_gb_per_s: 1.5
level_overhead_ns: 200
