//! The embedder's values and functions.

use std::convert::Infallible;

use futures_util::future::ready;
use serde::Deserialize;
use serde_json::json;
use wasmwright::{Call, ErrorKind};

use crate::{RUNTIME, computing, error, open, pausable, run, value};

#[tokio::test]
async fn a_binding_is_data_for_one_call() {
    let session = open(computing());
    let input = json!({ "text": "'); throw 1; //\u{2028}`${x}`😀", "list": [1, 2.5, null] });
    let outcome = session.execute(Call::new("return input").binding("input", input.clone())).await;
    assert_eq!(outcome.value_as::<serde_json::Value>().unwrap(), input);
    assert_eq!(value(&session, "return typeof input").await, "undefined");
}

#[tokio::test]
async fn a_name_that_could_not_be_a_new_variable_is_refused() {
    let session = open(computing().function("taken", |()| ready(Ok::<_, Infallible>(()))));
    for name in ["", "1st", "a-b", "a) {} (b", "await", "page", "state", "taken"] {
        let outcome = session.execute(Call::new("return 1").binding(name, 1)).await;
        assert_eq!(
            (error(&outcome).kind, error(&outcome).name.as_str()),
            (ErrorKind::Validation, "TypeError"),
            "{name}"
        );
    }
    let shadowing = computing().function("console", |()| ready(Ok::<_, Infallible>(())));
    assert!(RUNTIME.session(shadowing).unwrap_err().to_string().starts_with("function: \"console\""));
}

#[tokio::test]
async fn a_binding_or_function_replaces_a_variable_that_is_not_reserved() {
    for name in ["files", "lastValue", "devices", "secrets", "browser"] {
        let session = open(computing().max_value_bytes(10));
        assert_eq!(value(&session, "return 'kept as lastValue'").await["truncated"], true);
        let outcome = session.execute(Call::new(format!("return {name}")).binding(name, "bound")).await;
        assert_eq!(outcome.value_as::<serde_json::Value>().unwrap(), "bound", "{name}: {outcome}");
        let session = open(computing().function(name, |()| ready(Ok::<_, Infallible>("called"))));
        assert_eq!(value(&session, &format!("return {name}()")).await, "called");
    }
}

#[tokio::test]
async fn files_needs_no_browser_and_is_back_in_the_call_after_a_binding() {
    let folder = tempfile::tempdir().unwrap();
    let session = open(computing().files_dir(folder.path()));
    assert!(session.execute(Call::new("files.push(1)").binding("files", json!([]))).await.is_ok());
    assert_eq!(value(&session, "await files.write('a.txt', 'hi'); return files.list()").await, json!(["a.txt"]));
}

#[tokio::test]
async fn functions_take_no_one_or_several_arguments() {
    #[derive(Deserialize)]
    struct Order {
        id: u32,
    }
    let config = computing()
        .function("none", |()| ready(Ok::<_, Infallible>("none")))
        .function("one", |order: Order| ready(Ok::<_, Infallible>(json!({ "next": order.id + 1 }))))
        .function("list", |items: Vec<u32>| ready(Ok::<_, Infallible>(items.len())))
        .function("two", |(text, count): (String, usize)| ready(Ok::<_, Infallible>(text.repeat(count))));
    let answers = value(&open(config), "return Promise.all([none(), one({ id: 7 }), list([5]), two('ab', 2)])").await;
    assert_eq!(answers, json!(["none", { "next": 8 }, 1, "abab"]));
}

#[tokio::test]
async fn calls_to_functions_overlap() {
    let (session, mut pauses) = pausable(computing());
    let running = session.execute(Call::new("await Promise.all([pause(), pause()])"));
    drop((pauses.recv().await, pauses.recv().await));
    let outcome = running.await;
    assert!(outcome.is_ok(), "{outcome}");
    assert_eq!(outcome.usage().operations, 2);
}

#[tokio::test]
async fn whatever_goes_wrong_in_a_function_can_be_caught_and_reveals_no_secret() {
    let config = computing()
        .secret("db-password-1")
        .function("refuse", |id: u32| ready(Err::<(), _>(format!("no order {id} with db-password-1"))))
        .function("crash", |()| -> futures_util::future::Ready<Result<(), Infallible>> { panic!("a private detail") });
    let session = open(config);
    // Splitting the message would carry a secret past the redaction of the value.
    let code = "const calls = [refuse(7), refuse('seven'), crash()];
        return Promise.all(calls.map((call) => call.catch((error) => [...`${error.name} ${error.message}`])))";
    let caught: Vec<Vec<char>> = run(&session, code).await.value_as().unwrap();
    let caught: Vec<String> = caught.iter().map(String::from_iter).collect();
    assert_eq!(caught[0], "Error refuse: no order 7 with [REDACTED]");
    assert!(caught[1].starts_with("TypeError refuse: wrong arguments: invalid type: string"), "{}", caught[1]);
    assert_eq!(caught[2], "Error crash: the function panicked");
}
