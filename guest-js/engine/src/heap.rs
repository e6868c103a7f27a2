//! Uses up the small gaps that loading left, for good. A call would otherwise allocate in them, and pay
//! for a copy of each page of the snapshot that it so touched.

use std::alloc::{Layout, alloc};
use std::hint::black_box;

use rquickjs::{Ctx, qjs};

/// QuickJS cuts blocks up to this size from arenas of 4 KiB, each of which holds one size.
const LARGEST_ARENA_BLOCK: usize = 504;
const MOST_OF_AN_ARENA: usize = 3 << 10;
/// The C library hands out its smallest gaps first, so after a run this long only large ones are left.
const LONG_RUN: usize = 64 << 10;
const MAX_BLOCK_OVERHEAD: usize = 24;

pub fn fill_holes(ctx: &Ctx<'_>) {
    // SAFETY: the layout is not empty.
    let mut from_library = || black_box(unsafe { alloc(Layout::new::<u64>()) }).addr();
    take_until_run(LONG_RUN, size_of::<u64>(), &mut from_library);

    let (ctx, mut size) = (ctx.as_raw().as_ptr(), 0);
    while size < LARGEST_ARENA_BLOCK {
        // SAFETY: the context is live.
        let block = |size: usize| unsafe { qjs::js_malloc(ctx, size as _) };
        // SAFETY: the block is the context's.
        size = unsafe { qjs::js_malloc_usable_size(ctx, block(size + 1)) } as usize;
        let mut from_arena = || block(size).addr();
        let mut previous = take_until_run(MOST_OF_AN_ARENA, size, &mut from_arena);
        // One block stays in a new arena. An empty one is given back, and would be made anew for each use.
        while follows(std::mem::replace(&mut previous, from_arena()), previous, size) {}
    }
}

fn follows(previous: usize, block: usize, size: usize) -> bool {
    block.wrapping_sub(previous) <= size + MAX_BLOCK_OVERHEAD
}

/// Takes blocks until they have come side by side for `length` bytes, and gives the address of the last.
fn take_until_run(length: usize, size: usize, take: &mut impl FnMut() -> usize) -> usize {
    let (mut start, mut previous) = (0, 0);
    while previous - start < length {
        let block = take();
        if !follows(previous, block, size) {
            start = block;
        }
        previous = block;
    }
    previous
}
