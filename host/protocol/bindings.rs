//! The Rust form of `wit/`.

wasmtime::component::bindgen!({
    path: "wit",
    world: "snippet",
    imports: {
        "wasmwright:snippet/completions.next-completion": async | trappable,
        "wasmwright:snippet/context.workers": async | trappable,
        "wasmwright:snippet/web.parse-url": async | trappable,
        "wasmwright:snippet/web.set-url-part": async | trappable,
        "wasmwright:snippet/web.collate": async | trappable,
        "wasmwright:snippet/web.intl": async | trappable,
        default: trappable,
    },
    exports: { default: async },
    additional_derives: [PartialEq, serde::Serialize],
});
