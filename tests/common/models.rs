//! Reads a written integer model back, and solves it.
#![allow(unsafe_code, reason = "only HiGHS's C API reads a file")]

use std::ffi::CString;

/// The optimum of an `.lp` or `.mps` file, or `None` if it has no solution. Asserts that its objective
/// has no constant, on which solvers differ.
#[track_caller]
pub fn optimum_of_file(path: &str) -> Option<f64> {
    let file = CString::new(path).unwrap();
    let mut constant = 0.0;
    // SAFETY: the instance is live until it is destroyed, and every name ends in NUL.
    let (read, status, objective) = unsafe {
        let highs = highs_sys::Highs_create();
        highs_sys::Highs_setBoolOptionValue(highs, c"output_flag".as_ptr(), 0);
        highs_sys::Highs_setIntOptionValue(highs, c"threads".as_ptr(), 1);
        highs_sys::Highs_setDoubleOptionValue(highs, c"mip_rel_gap".as_ptr(), 0.0);
        let read = highs_sys::Highs_readModel(highs, file.as_ptr());
        highs_sys::Highs_getObjectiveOffset(highs, &raw mut constant);
        highs_sys::Highs_run(highs);
        let ended = (read, highs_sys::Highs_getModelStatus(highs), highs_sys::Highs_getObjectiveValue(highs));
        highs_sys::Highs_destroy(highs);
        ended
    };
    assert_ne!(read, highs_sys::STATUS_ERROR, "HiGHS cannot read {path}");
    assert_eq!(constant, 0.0, "the objective of {path} has a constant");
    match status {
        highs_sys::MODEL_STATUS_OPTIMAL => Some(objective),
        highs_sys::MODEL_STATUS_INFEASIBLE => None,
        other => panic!("HiGHS ended {path} with the status {other}"),
    }
}
