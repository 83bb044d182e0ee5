//! Counts what each thread allocates, so that work of any kind can be stopped before it takes all memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

/// In bytes. Only the difference between two readings means anything, since a thread may free what another allocated.
#[derive(Clone, Copy)]
pub struct Usage {
    allocated: u64,
    freed: u64,
}

thread_local! {
    static ALLOCATED: Cell<u64> = const { Cell::new(0) };
    static FREED: Cell<u64> = const { Cell::new(0) };
}

impl Usage {
    #[inline]
    pub fn now() -> Usage {
        Usage { allocated: ALLOCATED.get(), freed: FREED.get() }
    }

    pub fn allocated_since(self, earlier: Usage) -> u64 {
        self.allocated - earlier.allocated
    }

    /// How much more is held now.
    pub fn growth_since(self, earlier: Usage) -> u64 {
        self.allocated_since(earlier).saturating_sub(self.freed - earlier.freed)
    }
}

struct Counting<Allocator>(Allocator);

#[global_allocator]
static ALLOCATOR: Counting<System> = Counting(System);

// SAFETY: every call goes unchanged to the inner allocator, and the counters neither allocate nor have a destructor.
unsafe impl<Allocator: GlobalAlloc> GlobalAlloc for Counting<Allocator> {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get() + layout.size() as u64);
        // SAFETY: the caller's promise.
        unsafe { self.0.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get() + layout.size() as u64);
        // SAFETY: the caller's promise.
        unsafe { self.0.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get() + size.saturating_sub(layout.size()) as u64);
        FREED.set(FREED.get() + layout.size().saturating_sub(size) as u64);
        // SAFETY: the caller's promise.
        unsafe { self.0.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        FREED.set(FREED.get() + layout.size() as u64);
        // SAFETY: the caller's promise.
        unsafe { self.0.dealloc(block, layout) }
    }
}
