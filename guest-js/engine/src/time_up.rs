//! Saves `state` when the call's time is up, from wherever the snippet is.
//!
//! Invariant: the interrupted code never resumes, so none of its `catch` or `finally` blocks runs.

use std::ffi::{c_int, c_void};
use std::ptr::{NonNull, null_mut};

use rquickjs::{Ctx, Function, qjs};

use crate::LOADED;
use crate::wasmwright::snippet::session::time_is_up;

pub fn stop_if_time_is_up(ctx: &Ctx<'_>) {
    if !time_is_up() {
        return;
    }
    if let Some(api) = LOADED.with(|loaded| loaded.get().map(|(_, api)| api.clone())) {
        // The host sees for itself whether anything was stored.
        let _ = api.restore(ctx).and_then(|api| api.get::<_, Function>("saveState")?.call::<_, ()>(()));
    }
    core::arch::wasm32::unreachable()
}

/// Makes that check every 10,000 jumps, calls or steps of a regular expression.
pub fn check_while_computing(ctx: &Ctx<'_>) {
    unsafe extern "C" fn check(ctx: *mut qjs::JSContext, _: *mut c_void) -> c_int {
        // SAFETY: QuickJS passes its live context.
        stop_if_time_is_up(&unsafe { Ctx::from_raw(NonNull::new_unchecked(ctx)) });
        0
    }

    // SAFETY: the context is live.
    unsafe { qjs::JS_SetInterruptHandler(qjs::JS_GetRuntime(ctx.as_raw().as_ptr()), Some(check), null_mut()) };
}
