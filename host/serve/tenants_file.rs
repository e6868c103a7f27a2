//! Reads the tenants file. Each key of a tenant is a flag, and goes through that flag's own parser.
//!
//! Invariant: every refusal names the line and the cause, and never quotes a token or a URL.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use clap::{Arg, ValueHint};
use toml::Spanned;
use toml::de::{DeTable, DeValue};
use url::Url;

use super::token::Digest;
use crate::options::flags::{Flags, is_list, long_name, nearest};
use crate::options::settings::{Audience, Settings};
use crate::options::text_file::{line_at, read_file};
use crate::{Error, SessionConfig};

const MAX_NAME_CHARS: usize = 64;

#[derive(Clone, PartialEq)]
pub(super) struct Entry {
    pub(super) name: String,
    pub(super) digest: Digest,
    pub(super) settings: Settings,
}

impl Entry {
    pub(super) fn session_config(&self) -> Result<SessionConfig> {
        Ok(self.settings.session_config(Audience::Tenant)?.name(self.name.clone()))
    }

    /// Its name in a store. The hash makes it unique, and the label is for the operator. Changing this loses sessions.
    pub(super) fn record_name(&self) -> String {
        let label: String = self.name.chars().filter(char::is_ascii_alphanumeric).take(32).collect();
        format!("tenant-{label}-{:.32}", Digest::of(format!("{}{}", self.digest, self.name).as_bytes()))
    }
}

/// An entry, and how the files that it names were found.
pub(super) struct Listed {
    pub(super) entry: Entry,
    /// Of its storage-state and secrets files. They tell a reload that one has other contents now.
    pub(super) contents: [Option<Digest>; 2],
    /// Why no session can be opened for it, such as a missing folder. That need not concern other tenants.
    pub(super) fault: Option<anyhow::Error>,
}

/// A cause, and the offset in the file where it lies.
struct Fault(usize, String);

/// The tenants in the file at `path`, each with its own settings on top of `defaults`.
pub(super) fn load(path: &Path, defaults: &Settings) -> Result<Vec<Listed>> {
    let text = read_file(path)?;
    let mut reader = Reader { flags: Flags::new(), defaults, path, text: &text, claims: Claims::default() };
    reader.read().map_err(|fault| reader.locate(fault))
}

struct Reader<'a> {
    flags: Flags<Settings>,
    defaults: &'a Settings,
    path: &'a Path,
    text: &'a str,
    claims: Claims,
}

impl Reader<'_> {
    fn locate(&self, Fault(offset, cause): Fault) -> anyhow::Error {
        anyhow!("{}, line {}: {cause}", self.path.display(), line_at(self.text, offset))
    }

    fn read(&mut self) -> Result<Vec<Listed>, Fault> {
        let document = DeTable::parse(self.text).map_err(|error| {
            Fault(error.span().unwrap_or_default().start, format!("invalid TOML: {}", error.message()))
        })?;
        let mut entries = Vec::new();
        for (key, value) in document.get_ref() {
            let misplaced =
                || Fault(key.span().start, format!("expected [[tenant]] tables, found {:?}", key.get_ref()));
            if normalize(key.get_ref()) != "tenant" {
                return Err(misplaced());
            }
            let tenants = value.get_ref().as_array();
            for tenant in tenants.ok_or(Fault(key.span().start, "write [[tenant]], with two brackets".into()))? {
                entries.push(self.entry(tenant.span().start, tenant.get_ref().as_table().ok_or_else(misplaced)?)?);
            }
        }
        if document.get_ref().is_empty() {
            // A file caught half-written must not evict everybody.
            return Err(Fault(0, "there is no [[tenant]]; to serve nobody, write tenant = []".into()));
        }
        Ok(entries)
    }

    fn entry(&mut self, start: usize, table: &DeTable) -> Result<Listed, Fault> {
        let (mut name, mut digest, mut settings) = (None, None, self.defaults.clone());
        let mut offsets = HashMap::new();
        let mut in_file_order: Vec<_> = table.iter().collect();
        in_file_order.sort_by_key(|(key, _)| key.span().start);
        for (spelled, value) in in_file_order {
            let (key, offset) = (normalize(spelled.get_ref()), spelled.span().start);
            let assigned = match key.as_str() {
                _ if offsets.contains_key(&key) => Err("this key is set twice".into()),
                "name" => tenant_name(value).map(|value| name = Some(value)),
                "token_sha256" => token_digest(value).map(|value| digest = Some(value)),
                "token" => Err("the file holds only digests; use token_sha256, from `wasmwright token`".into()),
                _ => self.assign(&mut settings, &key, value),
            };
            assigned.map_err(|cause| Fault(offset, format!("{}: {cause}", spelled.get_ref())))?;
            offsets.insert(key, offset);
        }
        let name = name.ok_or(Fault(start, "this tenant has no name".into()))?;
        let digest = digest.ok_or_else(|| Fault(start, format!("tenant {name:?} has no token_sha256")))?;

        if offsets.contains_key("block_host") {
            // What the operator blocks for everybody stays blocked.
            settings.block_host.extend(self.defaults.block_host.iter().cloned());
        }
        if !offsets.contains_key("trace_dir") {
            settings.trace_dir = settings.trace_dir.map(|shared| shared.join(&name));
        }
        let entry = Entry { name, digest, settings };
        let at_key = |(key, cause): (String, String)| {
            Fault(offsets.get(&key).copied().unwrap_or(start), format!("{key}: {cause}"))
        };
        self.claims.add(&entry).map_err(|(key, cause)| at_key((key.into(), cause)))?;
        let fault = entry.session_config().and_then(|config| Ok(config.validate()?)).err().map(|error| {
            match error.downcast_ref() {
                Some(Error::Config { setting, message }) => at_key((normalize(setting), message.clone())),
                _ => Fault(start, error.to_string()),
            }
        });
        // Validation has bounded the files' sizes.
        let contents = [&entry.settings.storage_state, &entry.settings.secrets]
            .map(|path| Some(Digest::of(&std::fs::read(path.as_ref().filter(|_| fault.is_none())?).ok()?)));
        Ok(Listed { entry, contents, fault: fault.map(|fault| self.locate(fault)) })
    }

    fn assign(&mut self, settings: &mut Settings, key: &str, value: &Spanned<DeValue>) -> Result<(), String> {
        let flag = self.flags.all().find(|flag| normalize(long_name(flag)) == key).cloned();
        let flag = flag.ok_or_else(|| self.unknown(key))?;
        let values = match value.get_ref() {
            DeValue::Array(_) if !is_list(&flag) => return Err("expected one value, not a list".into()),
            DeValue::Array(items) if items.is_empty() && key == "allow_host" => {
                return Err("an empty list would allow every host; name some, or leave the key out".into());
            }
            DeValue::Array(items) => items.iter().map(|item| self.word(&flag, item)).collect::<Result<_, _>>()?,
            _ => vec![self.word(&flag, value)?],
        };
        self.flags.assign(settings, &flag, &values)
    }

    /// A value as it would be typed after its flag.
    fn word(&self, flag: &Arg, value: &Spanned<DeValue>) -> Result<OsString, String> {
        let is_path = matches!(flag.get_value_hint(), ValueHint::FilePath | ValueHint::DirPath);
        Ok(match value.get_ref() {
            DeValue::String(text) if text.trim().is_empty() => return Err("the value is empty".into()),
            DeValue::String(text) if is_path => self.path.parent().unwrap_or(Path::new("")).join(text.trim()).into(),
            DeValue::String(text) => text.trim().into(),
            DeValue::Integer(number) => number.to_string().into(),
            DeValue::Float(number) => number.to_string().into(),
            DeValue::Boolean(switch) => switch.to_string().into(),
            other => return Err(format!("expected a string, a number, true or false, found {}", other.type_str())),
        })
    }

    fn unknown(&self, key: &str) -> String {
        let flags = self.flags.all().map(|flag| normalize(long_name(flag)));
        match nearest(key, "", flags.chain(["name".into(), "token_sha256".into()])) {
            Some(nearest) => format!("a tenant has no such key; did you mean {nearest}?"),
            None => "a tenant has no such key".into(),
        }
    }
}

fn normalize(key: &str) -> String {
    key.to_ascii_lowercase().replace('-', "_")
}

/// A name is also a folder, a metric's label and a field of the audit line.
fn tenant_name(value: &Spanned<DeValue>) -> Result<String, String> {
    let name = value.get_ref().as_str().ok_or("expected a string in quotes")?.trim();
    let is_plain = !name.starts_with('.') && !name.contains(|c: char| c.is_control() || matches!(c, '/' | '\\'));
    if is_plain && (1..=MAX_NAME_CHARS).contains(&name.chars().count()) {
        Ok(name.to_owned())
    } else {
        Err(format!("expected 1 to {MAX_NAME_CHARS} characters, with no slash, control character or leading dot"))
    }
}

fn token_digest(value: &Spanned<DeValue>) -> Result<Digest, String> {
    match value.get_ref().as_str().and_then(|text| text.parse().ok()) {
        Some(digest) if digest == Digest::of(b"") => Err("this is the digest of an empty token".into()),
        Some(digest) => Ok(digest),
        None => Err("expected 64 hex digits in quotes: the digest from `wasmwright token`, not the token".into()),
    }
}

/// What earlier tenants hold, and no other may.
#[derive(Default)]
struct Claims {
    owners: HashMap<(&'static str, String), String>,
    paths: BTreeMap<PathBuf, (&'static str, String)>,
}

impl Claims {
    fn add(&mut self, entry: &Entry) -> Result<(), (&'static str, String)> {
        let Entry { name, digest, settings } = entry;
        let browser = settings.cdp_url.as_deref().map(browser_identity);
        for (key, value) in
            [("name", Some(name.clone())), ("token_sha256", Some(digest.to_string())), ("cdp_url", browser)]
        {
            if let Some(owner) = value.and_then(|value| self.owners.insert((key, value), name.clone())) {
                return Err((key, format!("tenant {owner:?} has the same one; two tenants may not share it")));
            }
        }
        let paths = [
            ("files_dir", &settings.files_dir),
            ("user_data_dir", &settings.user_data_dir),
            ("trace_dir", &settings.trace_dir),
            ("storage_state", &settings.storage_state),
            ("secrets", &settings.secrets),
        ];
        for (key, path) in paths {
            let Some(path) = path.as_deref().map(real_path) else { continue };
            // In path order, whatever lies inside a folder directly follows it.
            let inside = self.paths.range(path.clone()..).take_while(|(other, _)| other.starts_with(&path));
            let around = path.ancestors().filter_map(|ancestor| self.paths.get(ancestor));
            // Nobody writes a secrets file, so an operator may give tenants the same one.
            let is_rival = |(theirs, owner): &&(&str, String)| owner != name && [key, *theirs] != ["secrets"; 2];
            let rival = inside.map(|(_, claim)| claim).chain(around).find(is_rival);
            if let Some((theirs, owner)) = rival {
                let cause = format!("it overlaps the {theirs} of tenant {owner:?}; two tenants may not share it");
                return Err((key, cause));
            }
            self.paths.insert(path, (key, name.clone()));
        }
        Ok(())
    }
}

/// One browser answers on its port under `http` and `ws`, and under any name for loopback. Hosted services tell
/// their browsers apart by path and query.
fn browser_identity(cdp_url: &str) -> String {
    let Ok(url) = Url::parse(cdp_url) else { return cdp_url.to_owned() };
    let host = url.host_str().unwrap_or_default();
    let host = if matches!(host, "127.0.0.1" | "[::1]") { "localhost" } else { host };
    let is_chromium_path = url.path().starts_with("/devtools/") || url.path().starts_with("/json");
    let path = if is_chromium_path { "" } else { url.path().trim_end_matches('/') };
    let (user, password) = (url.username(), url.password());
    format!("{user}:{password:?}@{host}:{:?}{path}?{:?}", url.port_or_known_default(), url.query())
}

/// The path with links resolved, as far as it exists yet.
fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolved =
        path.ancestors().find_map(|known| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?)));
    resolved.unwrap_or(path)
}
