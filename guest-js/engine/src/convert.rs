//! Carries WIT values to and from JavaScript, in the forms that jco's declarations give them.
//!
//! Records are objects with camelCase keys, variants `{ tag, val }`, enums strings, `list<u8>` a
//! `Uint8Array` and none `undefined`. WIT has no recursive types, so the types bound the depth.

use rquickjs::{self as js, Array, Ctx, Exception, IntoJs, Object, TypedArray, Value};

pub trait FromScript: Sized {
    fn from_script(value: Value<'_>) -> Result<Self, Refusal>;

    fn list_from_script(value: Value<'_>) -> Result<Vec<Self>, Refusal> {
        // jco declares a `list<u32>` as a `Uint32Array`.
        let array = value.as_object().filter(|object| object.is_array() || object.is_typed_array::<u32>());
        let array = array.ok_or_else(|| Refusal::expected("an array", &value))?;
        let length: f64 = array.get("length")?;
        let item = |index: u32| Self::from_script(array.get(index)?).map_err(|refusal| refusal.inside(index));
        (0..length as u32).map(item).collect()
    }
}

pub trait IntoScript: Sized {
    fn into_script<'js>(self, ctx: &Ctx<'js>) -> js::Result<Value<'js>>;

    fn list_into_script<'js>(items: Vec<Self>, ctx: &Ctx<'js>) -> js::Result<Value<'js>> {
        let array = Array::new(ctx.clone())?;
        for (index, item) in items.into_iter().enumerate() {
            array.set(index, item.into_script(ctx)?)?;
        }
        Ok(array.into_value())
    }
}

/// Why a script's value is not of the type wanted.
pub enum Refusal {
    /// The path runs from the innermost field outward.
    Mismatch { path: Vec<String>, problem: String },
    /// A getter threw.
    Thrown(js::Error),
}

impl Refusal {
    pub fn expected(wanted: &str, value: &Value<'_>) -> Self {
        let found = match value.as_number() {
            Some(number) => number.to_string(),
            None if value.is_function() => "function".into(),
            None if value.is_bool() => "boolean".into(),
            None => value.type_name().into(),
        };
        Self::Mismatch { path: Vec::new(), problem: format!("expected {wanted}, got {found}") }
    }

    pub fn unknown_name(name: &str, known: &[&str]) -> Self {
        let name = &name[..name.floor_char_boundary(40)];
        Self::Mismatch { path: Vec::new(), problem: format!("got {name:?}, expected one of {}", known.join(", ")) }
    }

    pub fn inside(mut self, member: impl ToString) -> Self {
        if let Self::Mismatch { path, .. } = &mut self {
            path.push(member.to_string());
        }
        self
    }

    pub fn throw(self, ctx: &Ctx<'_>) -> js::Error {
        match self {
            Self::Thrown(error) => error,
            Self::Mismatch { mut path, problem } => {
                path.reverse();
                Exception::throw_type(ctx, &format!("{}: {problem}", path.join(".")))
            }
        }
    }
}

impl From<js::Error> for Refusal {
    fn from(error: js::Error) -> Self {
        Self::Thrown(error)
    }
}

pub fn object(value: Value<'_>) -> Result<Object<'_>, Refusal> {
    value.try_into_object().map_err(|value| Refusal::expected("an object", &value))
}

/// Reads `object[key]`, which messages call `name`.
pub fn member<T: FromScript>(object: &Object<'_>, key: &str, name: &str) -> Result<T, Refusal> {
    T::from_script(object.get(key)?).map_err(|refusal| refusal.inside(name))
}

pub fn argument<'js, T: FromScript>(ctx: &Ctx<'js>, value: Option<Value<'js>>, name: &str) -> js::Result<T> {
    let value = value.unwrap_or_else(|| Value::new_undefined(ctx.clone()));
    T::from_script(value).map_err(|refusal| refusal.inside(name).throw(ctx))
}

fn integer<T: TryFrom<i64>>(value: &Value<'_>, range: &str) -> Result<T, Refusal> {
    let whole = value.as_number().filter(|number| number.is_finite()).map(|number| number as i64);
    whole.and_then(|whole| T::try_from(whole).ok()).ok_or_else(|| Refusal::expected(range, value))
}

macro_rules! scalars {
    ($($type:ty: |$value:ident| $read:expr,)*) => {$(
        impl FromScript for $type {
            fn from_script($value: Value<'_>) -> Result<Self, Refusal> {
                $read
            }
        }

        impl IntoScript for $type {
            fn into_script<'js>(self, ctx: &Ctx<'js>) -> js::Result<Value<'js>> {
                self.into_js(ctx)
            }
        }
    )*};
}

scalars! {
    bool: |value| value.as_bool().ok_or_else(|| Refusal::expected("a boolean", &value)),
    f64: |value| value.as_number().ok_or_else(|| Refusal::expected("a number", &value)),
    i8: |value| integer(&value, "a number from -128 to 127"),
    i32: |value| integer(&value, "a 32-bit integer"),
    u16: |value| integer(&value, "a number from 0 to 65535"),
    u32: |value| integer(&value, "a number from 0 to 4294967295"),
    String: |value| well_formed_string(value),
}

fn well_formed_string(value: Value<'_>) -> Result<String, Refusal> {
    let text = value.try_into_string().map_err(|value| Refusal::expected("a string", &value))?.to_cstring()?;
    // SAFETY: these are the bytes that `text` owns. Its own accessors would call them UTF-8.
    let bytes = unsafe { std::slice::from_raw_parts(text.as_ptr().cast::<u8>(), text.len()) };
    if let Ok(valid) = str::from_utf8(bytes) {
        return Ok(valid.to_owned());
    }
    // QuickJS writes a lone surrogate as three invalid bytes, of which only the first is 0xED.
    let mut repaired = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        repaired.push_str(chunk.valid());
        if chunk.invalid().starts_with(&[0xED]) {
            repaired.push(char::REPLACEMENT_CHARACTER);
        }
    }
    Ok(repaired)
}

impl FromScript for u8 {
    fn from_script(value: Value<'_>) -> Result<Self, Refusal> {
        integer(&value, "a number from 0 to 255")
    }

    fn list_from_script(value: Value<'_>) -> Result<Vec<Self>, Refusal> {
        // SAFETY: they are copied before any script runs.
        let bytes = value.as_object().and_then(|object| unsafe { object.as_typed_array::<u8>()?.as_bytes() });
        bytes.map(<[u8]>::to_vec).ok_or_else(|| Refusal::expected("a Uint8Array", &value))
    }
}

impl IntoScript for u8 {
    fn into_script<'js>(self, ctx: &Ctx<'js>) -> js::Result<Value<'js>> {
        self.into_js(ctx)
    }

    fn list_into_script<'js>(bytes: Vec<Self>, ctx: &Ctx<'js>) -> js::Result<Value<'js>> {
        // A copy, unlike a borrowed buffer, counts towards the next garbage collection.
        Ok(TypedArray::<u8>::new_copy(ctx.clone(), bytes)?.into_value())
    }
}

impl<T: FromScript> FromScript for Vec<T> {
    fn from_script(value: Value<'_>) -> Result<Self, Refusal> {
        T::list_from_script(value)
    }
}

impl<T: IntoScript> IntoScript for Vec<T> {
    fn into_script<'js>(self, ctx: &Ctx<'js>) -> js::Result<Value<'js>> {
        T::list_into_script(self, ctx)
    }
}

impl<T: FromScript> FromScript for Option<T> {
    fn from_script(value: Value<'_>) -> Result<Self, Refusal> {
        if value.is_undefined() || value.is_null() { Ok(None) } else { T::from_script(value).map(Some) }
    }
}

impl<T: IntoScript> IntoScript for Option<T> {
    fn into_script<'js>(self, ctx: &Ctx<'js>) -> js::Result<Value<'js>> {
        self.map_or_else(|| ().into_script(ctx), |value| value.into_script(ctx))
    }
}

impl<A: FromScript, B: FromScript> FromScript for (A, B) {
    fn from_script(value: Value<'_>) -> Result<Self, Refusal> {
        let pair = object(value)?;
        Ok((member(&pair, "0", "0")?, member(&pair, "1", "1")?))
    }
}

impl<A: IntoScript, B: IntoScript> IntoScript for (A, B) {
    fn into_script<'js>(self, ctx: &Ctx<'js>) -> js::Result<Value<'js>> {
        vec![self.0.into_script(ctx)?, self.1.into_script(ctx)?].into_js(ctx)
    }
}

impl IntoScript for () {
    fn into_script<'js>(self, ctx: &Ctx<'js>) -> js::Result<Value<'js>> {
        Ok(Value::new_undefined(ctx.clone()))
    }
}

/// An import's error is thrown, as the `payload` of an `Error`.
impl<T: IntoScript, E: IntoScript> IntoScript for Result<T, E> {
    fn into_script<'js>(self, ctx: &Ctx<'js>) -> js::Result<Value<'js>> {
        let payload = match self {
            Ok(value) => return value.into_script(ctx),
            Err(error) => error.into_script(ctx)?,
        };
        let message: Option<String> = payload.as_object().map(|object| object.get("message")).transpose()?;
        let error = Exception::from_message(ctx.clone(), &message.unwrap_or_default())?;
        error.set("payload", payload)?;
        Err(error.throw())
    }
}
