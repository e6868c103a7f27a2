//! Settings that Chromium takes only from a profile's `Preferences` file, put there for as long as we run it.
//!
//! What they replace is noted in the same file, whose unknown keys Chromium keeps. So however a run ends, the file has
//! either none of our settings, or all that is needed to take them out. Everything here blocks.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::BROWSER_SCHEMES;
use crate::os;

const FILE: &str = "Preferences";
const REPLACED: &str = "wasmwright_replaced";

type Preferences = Map<String, Value>;

/// Each with its section and name.
fn our_settings() -> [(&'static str, &'static str, Value); 5] {
    [
        // Chromium hands a URL of any other scheme to the desktop, and for `mailto:` it does not even ask.
        ("policy", "url_blocklist", json!(["*"])),
        ("policy", "url_allowlist", json!(BROWSER_SCHEMES.map(|scheme| format!("{scheme}:*")))),
        // The prompt to share a screen, and the warning about a password, would take the tab's input.
        ("hardware", "screen_capture_enabled", json!(false)),
        ("profile", "password_manager_leak_detection", json!(false)),
        // Chromium keeps cookies with no expiry only after a crash, or if it also reopens the last tabs.
        ("profile", "exit_type", json!("Crashed")),
    ]
}

const NO_CERTIFICATE_EXCEPTIONS: (&str, &str, Value) = ("ssl", "error_override_allowed", Value::Bool(false));

/// Covers the profile that is named, and every other in the folder, since Chromium may open the last one used.
pub(super) fn apply(user_data_dir: &Path, profile: &str, forbids_certificate_exceptions: bool) -> io::Result<()> {
    let named = user_data_dir.join(profile);
    os::create_private_dir(&named)?;
    for folder in profiles_in(user_data_dir)?.iter().filter(|folder| **folder != named).chain([&named]) {
        let mut preferences = read(folder)?;
        take_out(&mut preferences);
        let mut replaced = Map::new();
        let optional = forbids_certificate_exceptions.then_some(NO_CERTIFICATE_EXCEPTIONS);
        for (section, name, value) in our_settings().into_iter().chain(optional) {
            let settings = preferences.entry(section).or_insert(Value::Null);
            if !settings.is_object() {
                *settings = json!({});
            }
            replaced.insert(name.into(), std::mem::replace(&mut settings[name], value));
        }
        preferences.insert(REPLACED.into(), replaced.into());
        write(folder, &preferences)?;
    }
    Ok(())
}

pub(super) fn restore(user_data_dir: &Path) -> io::Result<()> {
    for folder in profiles_in(user_data_dir)? {
        let mut preferences = read(&folder)?;
        if !take_out(&mut preferences) {
            continue;
        }
        if preferences.is_empty() {
            // The browser never came to use it, so it is still a new profile.
            fs::remove_file(folder.join(FILE))?;
            let _ = fs::remove_dir(folder);
        } else {
            write(&folder, &preferences)?;
        }
    }
    Ok(())
}

/// False if our settings were not there.
fn take_out(preferences: &mut Preferences) -> bool {
    let Some(replaced) = preferences.shift_remove(REPLACED) else { return false };
    let optional = replaced.get(NO_CERTIFICATE_EXCEPTIONS.1).map(|_| NO_CERTIFICATE_EXCEPTIONS);
    for (section, name, _) in our_settings().into_iter().chain(optional) {
        let Some(Value::Object(settings)) = preferences.get_mut(section) else { continue };
        match &replaced[name] {
            Value::Null => settings.shift_remove(name),
            value => settings.insert(name.into(), value.clone()),
        };
        if settings.is_empty() {
            preferences.shift_remove(section);
        }
    }
    true
}

fn profiles_in(user_data_dir: &Path) -> io::Result<Vec<PathBuf>> {
    let folders = fs::read_dir(user_data_dir)?.flatten().map(|entry| entry.path());
    Ok(folders.filter(|folder| folder.join(FILE).is_file()).collect())
}

fn read(folder: &Path) -> io::Result<Preferences> {
    let file = folder.join(FILE);
    let bytes = match fs::read(&file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Map::new()),
        bytes => bytes?,
    };
    // Like Chromium, set a damaged file aside and start afresh.
    serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))
        .or_else(|_| fs::rename(&file, file.with_extension("bad")).map(|()| Map::new()))
}

fn write(folder: &Path, preferences: &Preferences) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&serde_json::to_vec(preferences)?)?;
    file.persist(folder.join(FILE))?;
    Ok(())
}
