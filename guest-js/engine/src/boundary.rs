//! The WIT's own types and imports, as scripts see them. `build.rs` writes the calls to these macros.

use rquickjs::function::Rest;
use rquickjs::{self as js, Ctx, Function, IntoJs, Object, Value};

use crate::convert::{FromScript, IntoScript, Refusal, argument, member, object};

macro_rules! record {
    ($type:ty { $($field:ident $key:literal),* }) => {
        impl FromScript for $type {
            fn from_script(value: Value<'_>) -> Result<Self, Refusal> {
                let object = object(value)?;
                Ok(Self { $($field: member(&object, $key, $key)?),* })
            }
        }

        impl IntoScript for $type {
            fn into_script<'js>(self, ctx: &Ctx<'js>) -> js::Result<Value<'js>> {
                let object = Object::new(ctx.clone())?;
                $(object.set($key, self.$field.into_script(ctx)?)?;)*
                Ok(object.into_value())
            }
        }
    };
}

macro_rules! enumeration {
    ($type:ty { $($case:ident $name:literal),* }) => {
        impl FromScript for $type {
            fn from_script(value: Value<'_>) -> Result<Self, Refusal> {
                match String::from_script(value)?.as_str() {
                    $($name => Ok(Self::$case),)*
                    other => Err(Refusal::unknown_name(other, &[$($name),*])),
                }
            }
        }

        impl IntoScript for $type {
            fn into_script<'js>(self, ctx: &Ctx<'js>) -> js::Result<Value<'js>> {
                match self { $(Self::$case => $name),* }.into_js(ctx)
            }
        }
    };
}

macro_rules! variant {
    ($type:ty { $($case:ident $tag:literal $(($val:ident))?),* }) => {
        impl FromScript for $type {
            fn from_script(value: Value<'_>) -> Result<Self, Refusal> {
                let object = object(value)?;
                match member::<String>(&object, "tag", "tag")?.as_str() {
                    $($tag => Ok(Self::$case $((member(&object, stringify!($val), $tag)?))?),)*
                    other => Err(Refusal::unknown_name(other, &[$($tag),*])),
                }
            }
        }

        impl IntoScript for $type {
            fn into_script<'js>(self, ctx: &Ctx<'js>) -> js::Result<Value<'js>> {
                let object = Object::new(ctx.clone())?;
                match self {
                    $(Self::$case $(($val))? => {
                        object.set("tag", $tag)?;
                        $(object.set("val", $val.into_script(ctx)?)?;)?
                    })*
                }
                Ok(object.into_value())
            }
        }
    };
}

macro_rules! imports {
    ($($interface:literal { $($name:literal $function:path [$($parameter:ident: $type:ty => $passed:expr),*])* })*) => {
        /// Adds an object of functions for each imported interface.
        pub fn add_imports<'js>(ctx: &Ctx<'js>, modules: &Object<'js>) -> js::Result<()> {
            $(modules.set($interface, module(ctx, &[$(($name, |ctx, _arguments| {
                $(let $parameter: $type = argument(ctx, _arguments.next(), stringify!($parameter))?;)*
                $function($($passed),*).into_script(ctx)
            })),*])?)?;)*
            Ok(())
        }
    };
}

pub type Native = for<'js> fn(&Ctx<'js>, &mut std::vec::IntoIter<Value<'js>>) -> js::Result<Value<'js>>;

pub fn module<'js>(ctx: &Ctx<'js>, functions: &[(&str, Native)]) -> js::Result<Object<'js>> {
    let module = Object::new(ctx.clone())?;
    for &(name, native) in functions {
        let call = move |ctx: Ctx<'js>, Rest(arguments): Rest<Value<'js>>| native(&ctx, &mut arguments.into_iter());
        module.set(name, Function::new(ctx.clone(), call)?.with_name(name)?)?;
    }
    Ok(module)
}

include!(concat!(env!("OUT_DIR"), "/boundary.rs"));
