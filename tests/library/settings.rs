//! Limits and secrets for each session, and configurations that are refused.

use std::time::Duration;

use serde_json::json;
use wasmwright::{Call, Error, RemotePolicy, Runtime, RuntimeConfig, Session, SessionConfig};

use crate::{computing, error, open, run, value};

const KEY: &str = "sk-test-0123456789";

#[tokio::test]
async fn each_session_has_its_own_limits() {
    let roomy = open(computing());
    for (config, code, name) in [
        (computing().fuel(5_000_000), "for (let i = 0; i < 1e6; i++);", "FuelExhaustedError"),
        (computing().memory_mb(32), "new Uint8Array(48 << 20)", "MemoryLimitError"),
        (
            computing().timeout(Duration::from_millis(20)),
            "await new Promise((wake) => setTimeout(wake, 300))",
            "DeadlineExceededError",
        ),
    ] {
        assert_eq!(error(&run(&open(config), code).await).name, name);
        assert!(run(&roomy, code).await.is_ok());
    }
    let truncated = json!({ "truncated": true, "original_bytes": 8, "preview": "\"é" });
    assert_eq!(value(&open(computing().max_value_bytes(4)), "return 'ééé'").await, truncated);
}

#[tokio::test]
async fn a_call_can_shorten_the_timeout_but_not_lengthen_it() {
    let nap = || Call::new("await new Promise((wake) => setTimeout(wake, 5000))");
    let brief = Duration::from_millis(20);
    let shortened = open(computing()).execute(nap().timeout(brief));
    let lengthened = open(computing().timeout(brief)).execute(nap().timeout(Duration::MAX));
    assert_eq!(error(&shortened.await).name, "DeadlineExceededError");
    assert_eq!(error(&lengthened.await).name, "DeadlineExceededError");
}

#[tokio::test]
async fn usage_follows_the_work_done_and_adds_up() {
    let session = open(computing());
    let idle = *run(&session, "await new Promise((wake) => setTimeout(wake, 30))").await.usage();
    let busy = *run(&session, "const kept = new Uint8Array(40 << 20); for (let i = 0; i < 1e6; i++);").await.usage();
    assert!(busy.fuel > 10 * idle.fuel);
    assert!(busy.peak_memory_bytes >= 40 << 20 && idle.peak_memory_bytes < 40 << 20);
    assert!(!idle.wait_time.is_zero() && idle.wait_time <= idle.run_time && idle.run_time <= idle.total_time);
    assert_eq!(session.usage().fuel, idle.fuel + busy.fuel);
    assert_eq!(session.usage().peak_memory_bytes, busy.peak_memory_bytes);
    assert_eq!(session.model_metrics()["totalPromptTokens"], 0);
}

#[tokio::test]
async fn an_outcome_serializes_to_the_tools_result() {
    let outcome = run(&open(computing()), "console.warn('careful'); return { b: 1, a: [null] }").await;
    let json = r#"{"ok":true,"value":{"b":1,"a":[null]},"logs":[{"level":"warn","text":"careful"}]}"#;
    assert_eq!(serde_json::to_string(&outcome).unwrap(), json);
    assert_eq!(outcome.to_string(), json);
    assert_eq!(format!("{outcome:#}"), format!("{:#}", outcome.to_json()));
}

#[tokio::test]
async fn a_session_without_a_browser_says_so_when_one_is_asked_for() {
    let outcome = run(&open(computing()), "await page.title()").await;
    assert!(error(&outcome).message.contains("no browser"), "{outcome}");
    assert_eq!(outcome.page(), None);
}

#[test]
fn a_setting_that_cannot_work_is_refused_by_name_without_its_credentials() {
    let config = SessionConfig::default;
    let remote = || config().cdp_url(format!("ws://127.0.0.1:1/?key={KEY}"));
    let a_file = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    for (config, expected) in [
        (config().timeout(Duration::ZERO), "timeout-ms"),
        (config().timeout(Duration::MAX), "timeout-ms"),
        (config().fuel(0), "fuel"),
        (config().memory_mb(5_000), "memory-mb"),
        (config().max_value_bytes(0), "max-value-bytes"),
        (config().browser_memory_mb(0), "browser-memory-mb"),
        (config().viewport(0, 600), "viewport"),
        (config().browser_arg("lang=de"), "browser-arg"),
        (config().allow_host("two words"), "allow-host"),
        (config().block_host(""), "block-host"),
        (config().proxy(format!("ftp://user:{KEY}@proxy.test")), "proxy"),
        (config().cdp_url(format!("ftp://browser.test/{KEY}")), "cdp-url"),
        (remote().allow_host("example.com"), "remote-policy"),
        (remote().headed(true), "headed"),
        (config().files_dir(a_file), "files-dir"),
        (config().trace_dir(a_file), "trace-dir"),
        (config().user_data_dir(a_file), "user-data-dir"),
        (config().storage_state(a_file), "storage-state"),
        (config().storage_state_json("{"), "storage-state"),
        (config().model("no-provider", Some(KEY)), "model"),
        (config().secret("short"), "secret"),
    ] {
        let refusal = config.validate().expect_err(expected);
        assert!(matches!(refusal, Error::Config { setting, .. } if setting == expected), "{expected}: {refusal}");
        assert!(!refusal.to_string().contains(KEY), "{refusal}");
    }
    remote().allow_host("example.com").remote_policy(RemotePolicy::BestEffort).validate().unwrap();
    assert!(Runtime::new(RuntimeConfig::default().max_browsers(0)).is_err());
}

#[test]
fn debug_output_holds_no_credential() {
    let config = SessionConfig::default()
        .name("acme")
        .cdp_url(format!("ws://127.0.0.1:1/?key={KEY}"))
        .proxy(format!("http://user:{KEY}@127.0.0.1:1"))
        .model("openai/gpt-5", Some(KEY))
        .secret(KEY);
    let printed = format!("{config:?} {:?} {:?}", open(config.clone()), Call::new(KEY).binding("key", KEY));
    assert!(printed.contains("acme") && !printed.contains(KEY), "{printed}");
}

#[test]
fn handles_can_be_shared_between_threads() {
    fn shareable<T: Send + Sync + Clone + 'static>() {}
    shareable::<(Runtime, Session, SessionConfig, Call, wasmwright::Outcome)>();
}

#[test]
fn a_setting_may_reach_the_end_of_its_range_and_go_no_further() {
    let (config, day) = (SessionConfig::default, Duration::from_secs(24 * 3600));
    let model = |bytes: usize| config().model(format!("openai/{}", "m".repeat(bytes - 7)), Some(KEY));
    for (fits, too_far) in [
        (config().timeout(day), config().timeout(day + Duration::from_millis(1))),
        (config().memory_mb(16), config().memory_mb(15)),
        (config().memory_mb(4_096), config().memory_mb(4_097)),
        (model(200), model(201)),
    ] {
        fits.validate().unwrap();
        assert!(matches!(too_far.validate(), Err(Error::Config { .. })));
    }
    let running = |count| Runtime::new(RuntimeConfig::default().max_running_calls(count));
    assert!(running(10_000).is_ok() && running(10_001).is_err());
}
