use super::{Origins, StorageState};

const CLEAN: &str = r#"{"cookies":[{"name":"sid","value":"é","domain":".a.test","path":"/","expires":1900000000.5,"httpOnly":true,"secure":true,"sameSite":"None"}],"origins":[{"origin":"https://a.test","localStorage":[{"name":"k","value":" v "}]}]}"#;

fn rewritten(bytes: impl AsRef<[u8]>) -> Result<String, String> {
    StorageState::from_bytes(bytes.as_ref()).map(|state| serde_json::to_string(&state).unwrap())
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        format!("\u{feff} \r\n{}\r\n", CLEAN.replace(',', ",\r\n\t")).into_bytes(),
        utf16,
        CLEAN.replace("None", "none").replace("https://a.test", " HTTPS://A.test:443/ ").into_bytes(),
    ];
    for variant in variants {
        assert_eq!(rewritten(variant).as_deref(), Ok(CLEAN));
    }
}

#[test]
fn a_list_from_a_cookie_extension_is_understood() {
    let exported = r#"[{"domain":".a.test","expirationDate":1900000000.5,"hostOnly":false,"httpOnly":true,"name":"sid",
        "path":"/","sameSite":"no_restriction","secure":true,"session":false,"storeId":null,"value":"é"}]"#;
    let [exported, clean] = [exported, CLEAN].map(|text| StorageState::from_bytes(text.as_bytes()).unwrap());
    assert_eq!(exported.cookies, clean.cookies);
}

#[test]
fn a_fault_is_named_without_quoting_a_value() {
    for (text, fault) in [
        ("", "not valid JSON"),
        ("# Netscape HTTP Cookie File", "not valid JSON"),
        (r#""classified""#, "expected an object with \"cookies\""),
        (r#"{"Cookies":[]}"#, "unknown field `Cookies`"),
        (r#"{"cookies":["sid=classified"]}"#, "expected a cookie object at line 1"),
        (r#"{"cookies":[{"name":"sid","value":"classified"}]}"#, "\"sid\" should have a url"),
        (r#"{"origins":[{"origin":"file:///classified"}]}"#, "origins[0].origin"),
    ] {
        let message = rewritten(text).unwrap_err();
        assert!(message.contains(fault) && !message.contains("classified"), "{message}");
    }
}

#[test]
fn opfs_is_noticed_rather_than_silently_lost() {
    let state = StorageState::from_bytes(br#"{"origins":[{"origin":"https://a.test","opfs":[{"path":"db"}]}]}"#);
    assert!(state.unwrap().has_unsupported_parts());
}

#[test]
fn the_latest_1000_visited_origins_are_remembered() {
    let origins = Origins::default();
    let summary = || {
        let visited = origins.visited.lock();
        (visited.origins.len(), visited.origins[0].clone(), visited.has_forgotten)
    };
    for number in (0..1_000).chain([0]) {
        origins.record(&format!("https://h{number}.test/page"), true);
    }
    assert_eq!(summary(), (1_000, "https://h0.test".to_owned(), false));
    origins.record("https://last.test/", true);
    assert_eq!(summary(), (1_000, "https://h1.test".to_owned(), true));
}
