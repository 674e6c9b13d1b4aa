//! The functions of `include/tileplan.h`, which documents them.

use std::cell::RefCell;
use std::error::Error;
use std::ffi::{CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use tileplan::Options;
use tileplan::place::{self, Buffer, Problem};

const OK: c_int = 0;
const DOES_NOT_FIT: c_int = 1;
const ERROR: c_int = 2;

/// A limit in work lets a compiler give the same output on every machine.
const USUAL_LIMITS: Limits = Limits { work: 1_000_000, milliseconds: 10_000, threads: 1 };

type Failure = Box<dyn Error>;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// `tileplan_buffer`.
#[repr(C)]
pub struct WideBuffer {
    start: i64,
    end: i64,
    size: u64,
    alignment: u64,
}

/// `tileplan_limits`.
#[repr(C)]
pub struct Limits {
    work: u64,
    milliseconds: u64,
    threads: u32,
}

impl Limits {
    fn options(&self) -> Options {
        let or_usual = |given: u64, usual: u64| if given == 0 { usual } else { given };
        Options::default()
            .with_work_limit(or_usual(self.work, USUAL_LIMITS.work))
            .with_time_limit(Duration::from_millis(or_usual(self.milliseconds, USUAL_LIMITS.milliseconds)))
            .with_threads(self.threads.max(USUAL_LIMITS.threads) as usize)
    }
}

/// Runs a call that returns a peak. A panic must not unwind into C.
fn status(available_size: u64, call: impl FnOnce() -> Result<u64, Failure>) -> c_int {
    let result = catch_unwind(AssertUnwindSafe(call))
        .unwrap_or_else(|_| Err("internal fault, please report it".into()));
    let message = result.as_ref().err().map(ToString::to_string).unwrap_or_default();
    LAST_ERROR.set(CString::new(message).unwrap_or_default());
    match result {
        Ok(peak) if available_size == 0 || peak <= available_size => OK,
        Ok(_) => DOES_NOT_FIT,
        Err(_) => ERROR,
    }
}

/// # Safety
/// Unless it is null or `count` is 0, `values` points at `count` values.
unsafe fn input<'a, T, A>(values: *const T, count: usize, addresses: *mut A) -> Result<&'a [T], Failure> {
    if count == 0 {
        return Ok(&[]);
    }
    if values.is_null() || addresses.is_null() {
        return Err("the buffers or the addresses are NULL".into());
    }
    // SAFETY: it is not null, and the caller vouches for the length.
    Ok(unsafe { std::slice::from_raw_parts(values, count) })
}

/// # Safety
/// Unless it is null, `target` has room for all the values.
unsafe fn output<T: Copy>(target: *mut T, values: &[T]) {
    if !target.is_null() {
        // SAFETY: the caller vouches for the room, and `values` is memory of our own.
        unsafe { target.copy_from_nonoverlapping(values.as_ptr(), values.len()) }
    }
}

/// Places Vela's triples.
///
/// # Safety
/// `triples` has `3 * count` values and `addresses` room for `count`. `peak` is null or can be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tileplan_allocate(
    triples: *const u32,
    count: usize,
    available_size: u32,
    addresses: *mut u32,
    peak: *mut u32,
) -> c_int {
    status(available_size.into(), || {
        // SAFETY: by this function's contract.
        let triples = unsafe { input(triples.cast::<[u32; 3]>(), count, addresses) }?;
        let found = place::allocate(triples.as_flattened(), available_size.into(), &USUAL_LIMITS.options())?;
        let too_high =
            |_| format!("the peak of {} bytes does not fit in 32 bits; use tileplan_allocate64", found.peak);
        let narrow_peak = u32::try_from(found.peak).map_err(too_high)?;
        let narrow: Vec<u32> = found.addresses.iter().map(|&address| address as u32).collect();
        // SAFETY: by this function's contract; there is an address for each triple.
        unsafe {
            output(addresses, &narrow);
            output(peak, &[narrow_peak]);
        }
        Ok(found.peak)
    })
}

/// Places buffers with 64-bit sizes and alignments.
///
/// # Safety
/// `buffers` has `count` values and `addresses` room for as many. The other pointers are null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tileplan_allocate64(
    buffers: *const WideBuffer,
    count: usize,
    available_size: u64,
    limits: *const Limits,
    addresses: *mut u64,
    peak: *mut u64,
    lower_bound: *mut u64,
) -> c_int {
    status(available_size, || {
        // SAFETY: by this function's contract.
        let (buffers, limits) = unsafe { (input(buffers, count, addresses)?, limits.as_ref()) };
        let convert = |(index, buffer): (usize, &WideBuffer)| {
            let upper = buffer.end.checked_add(1).ok_or("an end must be below INT64_MAX")?;
            Ok(Buffer::new(index, buffer.start..upper, buffer.size).with_alignment(buffer.alignment.max(1)))
        };
        let buffers: Vec<Buffer> = buffers.iter().enumerate().map(convert).collect::<Result<_, Failure>>()?;
        let options = limits.unwrap_or(&USUAL_LIMITS).options();
        let outcome = place::solve(Problem::new(buffers).with_target(available_size), &options)?;
        let (plan, metrics) =
            outcome.plan.zip(outcome.metrics).ok_or_else(|| outcome.summary.notes.join("; "))?;
        let bound = outcome.summary.lower_bound.and_then(|bound| bound.as_u64()).unwrap_or(0);
        // SAFETY: by this function's contract; there is an offset for each buffer.
        unsafe {
            output(addresses, &plan.offsets);
            output(peak, &[metrics.peak]);
            output(lower_bound, &[bound]);
        }
        Ok(metrics.peak)
    })
}

/// Why this thread's latest call failed.
#[unsafe(no_mangle)]
pub extern "C" fn tileplan_last_error() -> *const c_char {
    LAST_ERROR.with_borrow(|message| message.as_ptr())
}
