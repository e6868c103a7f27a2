//! Finds the timers and `fetch` in an evaluate's source, which it gets in versions that can be dropped with it.

use std::sync::LazyLock;

use regex::Regex;

/// As in `guest-js/injected/waits.ts`.
const NAMES: [&str; 5] = ["setTimeout", "setInterval", "requestAnimationFrame", "requestIdleCallback", "fetch"];

/// Comments and strings, but not a template's URL or apostrophe. Their ends are optional, so no text is read twice.
const PROSE: &str = r#"://|[a-zA-Z]'|//.*|/\*(?s:.*?)(?:\*/|$)|'(?:\\.|[^'\\\n])*'?|"(?:\\.|[^"\\\n])*"?"#;

/// Prose to skip, or the name with what declares or qualifies it, and a call or a template's plain words after it.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    let names = NAMES.join("|");
    let mention = format!(r"(?-u:(\b(?:function|var)[\s*]+|[.$#/])?\b({names})\b(\s*\(|[$`]| [a-zA-Z])?)");
    Regex::new(&format!("{PROSE}|{mention}")).expect("the pattern is valid")
});

/// Those that the source only ever calls. Code that assigns, compares or keeps one could tell ours from the page's.
pub(super) fn only_called_in(source: &str) -> Vec<&'static str> {
    let (mut called, mut held) = ([false; NAMES.len()], [false; NAMES.len()]);
    for mention in MENTION.captures_iter(source) {
        let [before, name, after] = [1, 2, 3].map(|group| mention.get(group).map(|found| found.as_str()));
        let Some(index) = NAMES.iter().position(|known| name == Some(known)) else { continue };
        match (before, after) {
            (Some("." | "$" | "#" | "/"), _) => {}
            (None, Some(after)) => called[index] |= after.ends_with('('),
            _ => held[index] = true,
        }
    }
    (0..NAMES.len()).filter(|index| called[*index] && !held[*index]).map(|index| NAMES[index]).collect()
}

#[cfg(test)]
mod tests {
    use super::only_called_in;

    #[test]
    fn a_name_counts_only_if_it_is_called_and_never_held() {
        let cases: [(&str, &[&str]); 15] = [
            ("() => document.title", &[]),
            ("new Promise(r=>setTimeout(r));fetch ('/')", &["setTimeout", "fetch"]),
            ("fetch('/').catch(() => { throw new Error('fetch failed') })", &["fetch"]),
            ("// poll with fetch, don't stop\nfetch('/?fetch=1') /* fetch\n*/", &["fetch"]),
            ("log(`https://${host}/fetch/x`); fetch(url)", &["fetch"]),
            ("log('https://a', \"it's\"); fetch = mock; fetch()", &[]),
            ("log(`it's`); fetch = mock;\nfetch()", &[]),
            ("window.fetch = mock; fetch('/')", &["fetch"]),
            ("window.fetch('/'); prefetch(); fetchAll(); $fetch(); fetch$()", &[]),
            ("fetch = mock; fetch('/'); setInterval(f)", &["setInterval"]),
            ("const own = fetch; fetch('/')", &[]),
            ("const own = fetch\nfetch('/')", &[]),
            ("fetch === window.fetch && fetch('/')", &[]),
            ("async function fetch() {} fetch()", &[]),
            ("for (var fetch of all) fetch()", &[]),
        ];
        for (source, names) in cases {
            assert_eq!(only_called_in(source), names, "{source}");
        }
    }
}
