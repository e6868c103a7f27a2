//! The tool's description, with the names of the session's secrets.

const GENERAL: &str = include_str!("description.md");
/// Some clients cut a longer one.
const MAX_BYTES: usize = 2_000;
const SECRETS: &str = "\n- Fill in or send these as they are; the host puts in the real values: ";
const MORE_SECRETS: &str = "more in Object.keys(secrets)";

/// `secrets` are the expressions that give them.
pub(super) fn describe(secrets: &[String]) -> String {
    let general = GENERAL.trim_end();
    if secrets.is_empty() {
        return general.into();
    }
    let whole = format!("{general}{SECRETS}{}", secrets.join(", "));
    if whole.len() <= MAX_BYTES {
        return whole;
    }
    let mut text = format!("{general}{SECRETS}");
    for secret in secrets {
        let item = format!("{secret}, ");
        if text.len() + item.len() + MORE_SECRETS.len() <= MAX_BYTES {
            text += &item;
        }
    }
    text + MORE_SECRETS
}
