//! QuickJS as a component with the world of `wit/`. It carries values and decides nothing.
//!
//! `init` runs at build time, and the snapshot keeps its result. `run` is called once on each copy, and
//! `wake` after that on a copy that has routes.

mod boundary;
mod convert;
mod heap;
mod natives;
mod regex;
mod time_up;

use std::cell::OnceCell;

use exports::wasmwright::snippet::runner::{Guest, Program, Thrown};
use rquickjs::{self as js, CatchResultExt, Context, Ctx, Function, Object, Persistent, Runtime, Value};

use crate::convert::{IntoScript, argument};

wit_bindgen::generate!({ path: "../../wit", world: "snippet", generate_unused_types: true });

/// Leaves room, on the stack that `build.rs` asks for, to throw the `RangeError`.
const SCRIPT_STACK_BYTES: usize = (2 << 20) - (128 << 10);
/// A collection touches every page of the snapshot, so short snippets should never meet one.
const FIRST_COLLECTION_BYTES: usize = 16 << 20;

thread_local! {
    /// The context, and what `guest-js/api/main.ts` exports.
    static LOADED: OnceCell<(Context, Persistent<Object<'static>>)> = const { OnceCell::new() };
}

struct Engine;
export!(Engine);

impl Guest for Engine {
    fn init(bundle: String) -> Result<(), String> {
        let runtime = Runtime::new().map_err(|error| error.to_string())?;
        runtime.set_max_stack_size(SCRIPT_STACK_BYTES);
        runtime.set_gc_threshold(FIRST_COLLECTION_BYTES);
        let context = Context::full(&runtime).map_err(|error| error.to_string())?;
        let api = context.with(|ctx| {
            let api = load(&ctx, bundle).catch(&ctx).map_err(|error| error.to_string())?;
            Ok::<_, String>(Persistent::save(&ctx, api))
        })?;
        LOADED.with(|loaded| loaded.set((context, api))).map_err(|_| "the API is already loaded".into())
    }

    fn run(program: Program) -> Result<Option<String>, Thrown> {
        natives::begin_run();
        with_api(|ctx, api| event_loop(ctx, api, program))
            .unwrap_or_else(|message| Err(Thrown { name: "Error".into(), message, line: 0, column: 0 }))
    }

    fn wake(limit_ms: f64) -> Result<Option<f64>, String> {
        with_api(|ctx, api| {
            let mut step = api.get::<_, Function>("wake")?.call::<_, ()>((limit_ms,));
            while step.and_then(|()| natives::run_microtasks(ctx)).is_err() {
                let error = ctx.catch();
                api.get::<_, Function>("failWake")?.call::<_, ()>((error,))?;
                step = Ok(());
            }
            api.get::<_, Function>("rest")?.call(())
        })
    }
}

fn with_api<T>(enter: impl for<'js> FnOnce(&Ctx<'js>, &Object<'js>) -> js::Result<T>) -> Result<T, String> {
    LOADED.with(|loaded| {
        let (context, api) = loaded.get().ok_or("the API is not loaded")?;
        context.with(|ctx| {
            let result = api.clone().restore(&ctx).and_then(|api| enter(&ctx, &api)).catch(&ctx);
            result.map_err(|cause| format!("The snippet broke a built-in that its own runtime needs: {cause}"))
        })
    })
}

fn load<'js>(ctx: &Ctx<'js>, bundle: String) -> js::Result<Object<'js>> {
    natives::replace_random(ctx)?;
    let modules = Object::new(ctx.clone())?;
    boundary::add_imports(ctx, &modules)?;
    natives::add_engine(ctx, &modules)?;
    let api: Object = natives::evaluate(ctx, bundle, c"wasmwright", 1)?.get::<Function>()?.call((modules,))?;
    natives::run_microtasks(ctx)?;
    natives::track_rejections(ctx, api.get("trackRejection")?);
    ctx.run_gc();
    heap::fill_holes(ctx);
    // Last, since no import may be called before the snapshot.
    time_up::check_while_computing(ctx);
    Ok(api)
}

/// Alternates microtasks with one `turn` (a timer, an outcome or an event) until a turn gives the ending.
fn event_loop<'js>(ctx: &Ctx<'js>, api: &Object<'js>, program: Program) -> js::Result<Result<Option<String>, Thrown>> {
    let (turn, fail): (Function, Function) = (api.get("turn")?, api.get("fail")?);
    let mut step = api.get::<_, Function>("start")?.call::<_, Option<Object>>((program.into_script(ctx)?,));
    loop {
        match step {
            Ok(Some(ending)) => {
                let thrown: Option<Thrown> = argument(ctx, Some(ending.get("thrown")?), "thrown")?;
                let json = argument(ctx, Some(ending.get("json")?), "json")?;
                return Ok(thrown.map_or(Ok(json), Err));
            }
            Ok(None) => step = natives::run_microtasks(ctx).and_then(|()| turn.call(())),
            Err(_) => step = Ok(fail.call::<(Value,), _>((ctx.catch(),))?),
        }
    }
}
