//! Reads the secrets file.
//!
//! Invariants: it is a stored format, so a key never changes its meaning. A refusal names the line and the cause, and
//! quotes nothing from the file but valid names of secrets, since a value may stand in the wrong place.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use toml::de::{DeTable, DeValue};

use super::flags::nearest;
use super::text_file::{line_at, read_file};
use crate::Secret;

const KEYS: [&str; 7] = ["value", "env", "send_to", "field", "header", "type_on", "totp"];

/// A cause, and the offset in the file where it lies.
struct Fault(usize, String);

/// Each secret with its name, in the order of the file.
pub(crate) fn load(path: &Path, files_dir: Option<&Path>) -> Result<Vec<(String, Secret)>> {
    let text = read_file(path)?;
    let is_within = |folder: PathBuf| path.canonicalize().is_ok_and(|file| file.starts_with(folder));
    if files_dir.is_some_and(|folder| folder.canonicalize().is_ok_and(is_within)) {
        bail!("{} is inside the files folder, where snippets could read it; move it", path.display());
    }
    parse(&text).map_err(|Fault(offset, cause)| anyhow!("{}, line {}: {cause}", path.display(), line_at(&text, offset)))
}

fn parse(text: &str) -> Result<Vec<(String, Secret)>, Fault> {
    let document = DeTable::parse(text)
        .map_err(|error| Fault(error.span().unwrap_or_default().start, format!("invalid TOML: {}", error.message())))?;
    let misplaced = |offset| Fault(offset, "expected a table such as [secret.shop] above this".into());
    let mut tables = Vec::new();
    for (key, value) in document.get_ref() {
        let secrets = value.get_ref().as_table().filter(|_| key.get_ref().eq_ignore_ascii_case("secret"));
        tables.extend(secrets.ok_or_else(|| misplaced(key.span().start))?);
    }
    tables.sort_by_key(|(name, _)| name.span().start);
    let mut secrets = Vec::new();
    for (name, table) in tables {
        let (start, name) = (name.span().start, name.get_ref());
        let table = table.get_ref().as_table().ok_or_else(|| misplaced(start))?;
        Secret::check_name(name).map_err(|cause| Fault(start, cause))?;
        let secret = Keys::read(start, table).and_then(|keys| keys.secret());
        let secret = secret.map_err(|Fault(offset, cause)| Fault(offset, format!("secret.{name}: {cause}")))?;
        secrets.push((name.to_string(), secret));
    }
    Ok(secrets)
}

/// One secret's table.
struct Keys<'a> {
    start: usize,
    /// With the offset of each.
    given: HashMap<&'static str, (usize, &'a DeValue<'a>)>,
}

impl<'a> Keys<'a> {
    fn read(start: usize, table: &'a DeTable<'a>) -> Result<Self, Fault> {
        let mut given = HashMap::new();
        for (spelled, value) in table {
            let (offset, spelled) = (spelled.span().start, spelled.get_ref().to_ascii_lowercase().replace('-', "_"));
            let Some(key) = KEYS.into_iter().find(|key| *key == spelled) else {
                let hint = match nearest(&spelled, "", KEYS.into_iter().map(String::from)) {
                    Some(nearest) => format!("did you mean {nearest}?"),
                    None => format!("it has {}", KEYS.join(", ")),
                };
                return Err(Fault(offset, format!("a secret has no such key; {hint}")));
            };
            if given.insert(key, (offset, value.get_ref())).is_some() {
                return Err(Fault(offset, format!("{key}: this key is set twice")));
            }
        }
        Ok(Self { start, given })
    }

    fn fault(&self, key: &str, cause: &str) -> Fault {
        let key = if key == "value" && self.given.contains_key("env") { "env" } else { key };
        Fault(self.given.get(key).map_or(self.start, |(offset, _)| *offset), format!("{key}: {cause}"))
    }

    fn text(&self, key: &str) -> Result<Option<&'a str>, Fault> {
        let quoted = |(_, value): &(usize, &'a DeValue<'a>)| {
            value.as_str().ok_or_else(|| self.fault(key, "expected a string in quotes"))
        };
        self.given.get(key).map(quoted).transpose()
    }

    /// One alone needs no brackets.
    fn urls(&self, key: &str) -> Result<Option<Vec<&'a str>>, Fault> {
        let Some(&(_, value)) = self.given.get(key) else { return Ok(None) };
        let urls: Option<Vec<_>> = match value.as_array() {
            Some(items) => items.iter().map(|item| item.get_ref().as_str()).collect(),
            None => value.as_str().map(|url| vec![url]),
        };
        urls.map(Some).ok_or_else(|| self.fault(key, "expected a list of URLs in quotes"))
    }

    fn value(&self) -> Result<String, Fault> {
        match (self.text("value")?, self.text("env")?) {
            (Some(value), None) => Ok(value.into()),
            (None, Some(name)) => {
                let value = std::env::var(name.trim()).ok().filter(|value| !value.trim().is_empty());
                let value = value.ok_or_else(|| self.fault("env", "the variable that this names is not set"))?;
                // A variable that was filled from a file often has the end of its line.
                Ok(value.trim_end_matches(['\r', '\n']).into())
            }
            _ => Err(Fault(self.start, "expected either value or env".into())),
        }
    }

    fn secret(&self) -> Result<Secret, Fault> {
        let place = (self.text("field")?.map(str::trim), self.text("header")?.map(str::trim));
        let secret = match (self.text("totp")?, self.urls("send_to")?, self.urls("type_on")?, place) {
            (Some(seed), ..) if self.given.len() == 1 => Secret::totp(seed),
            (Some(_), ..) => return Err(self.fault("totp", "a seed takes no other key; give it a table of its own")),
            (None, Some(urls), None, (Some(field), None)) => Secret::in_field(self.value()?, field, urls),
            (None, Some(urls), None, (None, Some(header))) => Secret::in_header(self.value()?, header, urls),
            (None, Some(_), None, _) => return Err(self.fault("send_to", "it needs either field or header")),
            (None, None, Some(origins), (None, None)) => Secret::typed(self.value()?, origins),
            (None, None, Some(_), _) => return Err(self.fault("type_on", "field and header go only with send_to")),
            _ => return Err(Fault(self.start, "expected one of send_to, type_on and totp".into())),
        };
        secret.check().map_err(|(key, cause)| self.fault(key, &cause))?;
        Ok(secret)
    }
}
