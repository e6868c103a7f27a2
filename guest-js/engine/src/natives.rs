//! The module `wasmwright:engine`: what scripts cannot do for themselves, or not quickly.
//!
//! `guest-js/api/runtime/engine.d.ts` declares it.

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::ptr::NonNull;
use std::time::Instant;

use rquickjs::{self as js, Ctx, Exception, Function, Object, Persistent, Value, qjs};

use crate::boundary::module;
use crate::convert::{IntoScript, argument};
use crate::time_up::stop_if_time_is_up;

thread_local! {
    static STARTED: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// The snapshot froze the clock's origin and the random state, so each run sets its own.
pub fn begin_run() {
    STARTED.set(Some(Instant::now()));
    fastrand::seed(getrandom::u64().expect("the host supplies randomness"));
}

pub fn add_engine<'js>(ctx: &Ctx<'js>, modules: &Object<'js>) -> js::Result<()> {
    let engine = module(
        ctx,
        &[
            ("compileSnippet", |ctx, arguments| {
                let source: String = argument(ctx, arguments.next(), "source")?;
                // QuickJS takes a first line of 0 for its default, 1.
                evaluate(ctx, format!("\n{source}"), c"snippet", -1)
            }),
            ("compileHelper", |ctx, arguments| evaluate(ctx, argument(ctx, arguments.next(), "source")?, c"state", 1)),
            ("elapsedMs", |ctx, _| {
                STARTED.get().map_or(0.0, |started| started.elapsed().as_secs_f64() * 1000.0).into_script(ctx)
            }),
            ("stopIfTimeIsUp", |ctx, _| {
                stop_if_time_is_up(ctx);
                Ok(Value::new_undefined(ctx.clone()))
            }),
            ("randomBytes", |ctx, arguments| {
                let mut bytes = vec![0; argument::<u32>(ctx, arguments.next(), "length")? as usize];
                getrandom::fill(&mut bytes).map_err(|error| Exception::throw_message(ctx, &error.to_string()))?;
                bytes.into_script(ctx)
            }),
            ("encodeUtf8", |ctx, arguments| {
                argument::<String>(ctx, arguments.next(), "text")?.into_bytes().into_script(ctx)
            }),
            ("decodeUtf8", |ctx, arguments| {
                let bytes: Vec<u8> = argument(ctx, arguments.next(), "bytes")?;
                Ok(js::String::from_str(ctx.clone(), &String::from_utf8_lossy(&bytes))?.into_value())
            }),
        ],
    )?;
    modules.set("wasmwright:engine", engine)
}

/// Unlike rquickjs's `eval`, takes source that holds a NUL.
pub fn evaluate<'js>(ctx: &Ctx<'js>, mut source: String, name: &CStr, first_line: i32) -> js::Result<Value<'js>> {
    let length = source.len();
    source.push('\0');
    let mut options = qjs::JSEvalOptions {
        version: qjs::JS_EVAL_OPTIONS_VERSION as i32,
        eval_flags: qjs::JS_EVAL_TYPE_GLOBAL as i32,
        filename: name.as_ptr(),
        line_num: first_line,
    };
    // SAFETY: the source ends in a NUL after `length` bytes, and we own the value that comes back.
    let value = unsafe {
        let raw = qjs::JS_Eval2(ctx.as_raw().as_ptr(), source.as_ptr().cast(), length as _, &mut options);
        Value::from_raw(ctx.clone(), raw)
    };
    if value.is_exception() { Err(js::Error::Exception) } else { Ok(value) }
}

/// QuickJS seeds its own once, so every copy of the snapshot would give the same numbers.
pub fn replace_random(ctx: &Ctx<'_>) -> js::Result<()> {
    let random = Function::new(ctx.clone(), fastrand::f64)?.with_name("random")?;
    ctx.globals().get::<_, Object>("Math")?.set("random", random)
}

/// Runs microtasks until none is left or one throws. rquickjs's own loop loses what was thrown.
pub fn run_microtasks(ctx: &Ctx<'_>) -> js::Result<()> {
    let mut job_context = std::ptr::null_mut();
    loop {
        // SAFETY: the context is live, and it is the runtime's only one.
        match unsafe { qjs::JS_ExecutePendingJob(qjs::JS_GetRuntime(ctx.as_raw().as_ptr()), &mut job_context) } {
            0 => return Ok(()),
            1.. => {}
            _ => return Err(js::Error::Exception),
        }
    }
}

/// Calls `tracker(promise, reason, isHandled)` when a promise rejects unhandled, and if it is handled later.
pub fn track_rejections<'js>(ctx: &Ctx<'js>, tracker: Function<'js>) {
    unsafe extern "C" fn report(
        ctx: *mut qjs::JSContext,
        promise: qjs::JSValue,
        reason: qjs::JSValue,
        is_handled: bool,
        tracker: *mut c_void,
    ) {
        // SAFETY: QuickJS passes its live context, two borrowed values, and the box leaked below.
        let (ctx, promise, reason, tracker) = unsafe {
            let own = Ctx::from_raw(NonNull::new_unchecked(ctx));
            let [promise, reason] = [promise, reason].map(|it| Value::from_raw(own.clone(), qjs::JS_DupValue(ctx, it)));
            (own, promise, reason, &*tracker.cast::<Persistent<Function<'static>>>())
        };
        let called = tracker.clone().restore(&ctx).and_then(|it| it.call::<_, ()>((promise, reason, is_handled)));
        // Only a full stack makes it throw, and QuickJS expects no exception here.
        if called.is_err() {
            ctx.catch();
        }
    }

    let tracker = Box::into_raw(Box::new(Persistent::save(ctx, tracker)));
    // SAFETY: the context is live, and the box is never freed.
    unsafe {
        qjs::JS_SetHostPromiseRejectionTracker(qjs::JS_GetRuntime(ctx.as_raw().as_ptr()), Some(report), tracker.cast());
    }
}
