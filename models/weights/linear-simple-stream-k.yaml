# The linear-weighted-simple-stream-k cost's weights, as rocRoller tuned them
nops: 10000
stallCycles: 1000
isSALU: 154.26834
isVALU: 96.581533
outOfRegisters: 1.0e+9
zeroFreeBarriers: true
