# One-sided foMPI get on Cori KNL, with the figures of Ding, Williams, Liu and Li
latency_ns: 502.324104
# For messages of up to 1, 2, 4, ... words of 8 bytes. The last entry serves all larger ones.
bandwidth_gb_per_s: [0.023657, 0.040374, 0.076177, 0.137730, 0.230902, 0.444637, 0.829184, 1.23984]
memory_gb_per_s: 1.5
level_overhead_ns: 200
