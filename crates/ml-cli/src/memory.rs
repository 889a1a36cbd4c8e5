//! Running out of memory as an error like any other. Rust's own answer is an abort with a core dump, and
//! the allocator is the only stable place to change that.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

struct ExitWhenFull;

#[global_allocator]
static ALLOCATOR: ExitWhenFull = ExitWhenFull;

/// The Python package links this crate too, and a program that only imports it must not be ended.
static IS_COMMAND: AtomicBool = AtomicBool::new(false);

pub(crate) fn exit_when_full() {
    IS_COMMAND.store(true, Ordering::Relaxed);
}

/// glibc hands a freed block back to the system, to be faulted in again, unless it has seen a larger one freed. It
/// minds those of up to 32 MiB, which is a column of four million numbers.
pub(crate) fn reuse_freed_columns() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(31 << 20)));
}

/// It must not allocate, and standard error has no buffer.
fn or_exit(memory: *mut u8, bytes: usize) -> *mut u8 {
    if memory.is_null() && IS_COMMAND.load(Ordering::Relaxed) {
        let _ = writeln!(
            io::stderr(),
            "error: out of memory: {} MB more were needed; use fewer rows, columns or --threads",
            bytes.div_ceil(1_000_000)
        );
        std::process::exit(1);
    }
    memory
}

// SAFETY: Every call goes to the system's allocator with its arguments unchanged, and none unwinds.
unsafe impl GlobalAlloc for ExitWhenFull {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: The caller's promises are those that `System` needs.
        or_exit(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: As above.
        or_exit(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: As above; `memory` came from `System`.
        or_exit(unsafe { System.realloc(memory, layout, bytes) }, bytes)
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: As above; `memory` came from `System`.
        unsafe { System.dealloc(memory, layout) }
    }
}
