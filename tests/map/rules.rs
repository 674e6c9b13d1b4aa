//! Each pruning rule saves work, and none changes an optimum.
