//! What fuel and epochs each cost a snippet that computes: `cargo bench --features metering-bench --bench metering`.
//!
//! The library cannot turn either off, so this drives wasmtime itself, on guests compiled for the purpose.

#[path = "../build/hostless.rs"]
mod hostless;
#[path = "../host/sandbox/settings.rs"]
mod settings;

use divan::Bencher;
use wasmtime::component::{Component, Val};
use wasmtime::{Engine, Store};

#[derive(Clone, Copy, Debug)]
enum Metering {
    Neither,
    Epochs,
    Fuel,
    Both,
}

const METERINGS: [Metering; 4] = [Metering::Neither, Metering::Epochs, Metering::Fuel, Metering::Both];

fn main() {
    divan::main();
}

fn run(bencher: Bencher, metering: Metering, code: &str, expected: &str) {
    let (file, fuel, epochs) = match metering {
        Metering::Neither => ("neither", false, false),
        Metering::Epochs => ("epochs", false, true),
        Metering::Fuel => ("fuel", true, false),
        Metering::Both => ("guest", true, true),
    };
    let engine =
        Engine::new(settings::config(std::env::consts::OS).consume_fuel(fuel).epoch_interruption(epochs)).unwrap();
    // SAFETY: build.rs compiled the file.
    let guest = unsafe { Component::deserialize_file(&engine, format!("{}/{file}.cwasm", env!("OUT_DIR"))) }.unwrap();
    let linker = hostless::linker(&engine, &guest).unwrap();
    let export = hostless::runner_export(&guest, "run").unwrap();
    let program = [Val::Record(vec![
        ("code".into(), Val::String(code.into())),
        ("page".into(), Val::Option(None)),
        ("bindings".into(), Val::List(Vec::new())),
        ("functions".into(), Val::List(Vec::new())),
        ("secrets".into(), Val::List(Vec::new())),
    ])];
    let returned = [Val::Result(Ok(Some(Box::new(Val::Option(Some(Box::new(Val::String(expected.into()))))))))];

    let tokio = tokio::runtime::Builder::new_current_thread().build().unwrap();
    bencher.bench_local(|| {
        tokio.block_on(async {
            let mut store = Store::new(&engine, ());
            store.set_epoch_deadline(1);
            if fuel {
                store.set_fuel(u64::MAX).unwrap();
            }
            let instance = linker.instantiate_async(&mut store, &guest).await.unwrap();
            let mut ending = [Val::Bool(false)];
            instance.get_func(&mut store, export).unwrap().call_async(&mut store, &program, &mut ending).await.unwrap();
            assert_eq!(ending, returned);
        })
    });
}

#[divan::bench(args = METERINGS, sample_count = 20)]
fn arithmetic(bencher: Bencher, metering: Metering) {
    run(bencher, metering, "let sum = 0; for (let i = 0; i < 1e6; i++) sum += i % 7; return sum", "2999997");
}

/// The data work of `peers/cases.mjs`.
#[divan::bench(args = METERINGS, sample_count = 20)]
fn data_work(bencher: Bencher, metering: Metering) {
    let code = r"const scraped = Array.from({ length: 1e4 }, (_, id) => ({ id, text: `Item ${id} costs $${(id * 37) % 1000}.99` }));
        return JSON.parse(JSON.stringify(scraped))
            .map(({ id, text }) => ({ id, price: Number(/\$([\d.]+)/.exec(text)[1]) }))
            .filter(({ price }) => price > 500)
            .sort((a, b) => b.price - a.price || a.id - b.id)[0]";
    run(bencher, metering, code, r#"{"id":27,"price":999.99}"#);
}

#[divan::bench(args = METERINGS, sample_count = 7)]
fn sieve(bencher: Bencher, metering: Metering) {
    let code = "const composite = new Uint8Array(2e5);
        let primes = 0;
        for (let i = 2; i < composite.length; i++) {
            if (composite[i]) continue;
            primes++;
            for (let j = i * 2; j < composite.length; j += i) composite[j] = 1;
        }
        return primes";
    run(bencher, metering, code, "17984");
}
