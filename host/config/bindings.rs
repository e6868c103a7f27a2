//! What an embedder adds to a snippet's scope: values for one call, and functions for a session.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::protocol::session::FunctionCall;
use crate::protocol::{self, Failure, OpResult};

/// Every other variable, such as `files`, gives way to an embedder's of its name. So a new one is not listed here.
const BUILT_IN_NAMES: &str = "page context stagehand z console expect state display help";
const RESERVED_WORDS: &str = "arguments await break case catch class const continue debugger default delete do else \
    enum eval export extends false finally for function if implements import in instanceof interface let new null \
    package private protected public return static super switch this throw true try typeof undefined var void while \
    with yield";

pub(crate) fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '$')
}

/// The name becomes a parameter in JavaScript source, so nothing but an identifier may pass.
pub(crate) fn check_variable_name(name: &str) -> Result<(), String> {
    let is_in = |words: &str| words.split(' ').any(|word| word == name);
    if !name.starts_with(|first: char| !first.is_ascii_digit()) || !name.chars().all(is_name_character) {
        Err(format!("{name:?} is not an identifier: use ASCII letters, digits, _ and $, with no digit first"))
    } else if is_in(RESERVED_WORDS) {
        Err(format!("{name:?} is a reserved word in JavaScript"))
    } else if is_in(BUILT_IN_NAMES) {
        Err(format!("{name:?} is one of the snippet's built-in names"))
    } else {
        Ok(())
    }
}

/// Takes a JSON array of arguments.
type Function = dyn Fn(&str) -> Result<BoxFuture<'static, OpResult>, Failure> + Send + Sync;

#[derive(Clone, Default)]
pub(crate) struct Functions(BTreeMap<String, Arc<Function>>);

impl Functions {
    pub(crate) fn insert<Argument, Answer, Reason, Pending>(
        &mut self,
        name: String,
        function: impl Fn(Argument) -> Pending + Send + Sync + 'static,
    ) where
        Argument: DeserializeOwned,
        Answer: Serialize + 'static,
        Reason: Display + 'static,
        Pending: Future<Output = Result<Answer, Reason>> + Send + 'static,
    {
        let erased = move |arguments: &str| {
            let argument = parse_argument(arguments)
                .map_err(|cause| Failure::bad_argument(format!("wrong arguments: {cause}")))?;
            Ok(function(argument).map(to_outcome).boxed())
        };
        self.0.insert(name, Arc::new(erased));
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(crate) fn call(&self, FunctionCall { name, arguments }: FunctionCall) -> BoxFuture<'static, OpResult> {
        let function = self.0.get(&name).cloned();
        let answer = async move {
            let function = function.ok_or_else(|| Failure::bad_argument("this session has no such function"))?;
            function(&arguments)?.await
        };
        // A panic's message is the embedder's to read, not the snippet's.
        let survive =
            |answer: Result<OpResult, _>| answer.unwrap_or_else(|_| Err(Failure::other("the function panicked")));
        AssertUnwindSafe(answer).catch_unwind().map(survive).boxed()
    }
}

fn parse_argument<Argument: DeserializeOwned>(arguments: &str) -> serde_json::Result<Argument> {
    serde_json::from_str(match serde_json::from_str::<Vec<&RawValue>>(arguments)?.as_slice() {
        [] => "null",
        [only] => only.get(),
        _ => arguments,
    })
}

fn to_outcome(answer: Result<impl Serialize, impl Display>) -> OpResult {
    let answer = answer.map_err(|reason| Failure::other(reason.to_string()))?;
    let json =
        serde_json::to_string(&answer).map_err(|cause| Failure::other(format!("the result is not JSON: {cause}")))?;
    Ok(protocol::Outcome::Json(json))
}
