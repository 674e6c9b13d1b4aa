# The linear-weighted-simple cost's weights, as rocRoller tuned them
nops: 131.82052
stallCycles: 1000
isSALU: 1073.9947
isVALU: 96.797413
outOfRegisters: 1.0e+9
zeroFreeBarriers: false
