//! A snippet that is not light leaves the runtime's own threads.

use std::convert::Infallible;
use std::thread;

use crate::{computing, open, value};

#[tokio::test]
async fn a_snippet_that_computes_or_takes_memory_is_moved_off_the_runtimes_thread() {
    let runtimes = thread::current().id();
    let is_moved = move |()| async move { Ok::<_, Infallible>(thread::current().id() != runtimes) };
    let session = open(computing().function("isMoved", is_moved));
    for work in [
        "for (const end = Date.now() + 200; Date.now() < end; );",
        "for (let i = 0; i < 5000; i++) await isMoved();",
        "new ArrayBuffer(20 << 20);",
        "'é'.repeat(5000).localeCompare('e');",
        "await isMoved('x'.repeat(9000)).catch(() => {});",
    ] {
        assert_eq!(value(&session, &format!("{work} return isMoved()")).await, true, "{work}");
    }
}
