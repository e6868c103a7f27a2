//! Finds the placeholders of typed secrets in text that a snippet wants typed.

use super::{Entry, PLACEHOLDER_START, Rule, Vault};
use crate::protocol::Failure;
use crate::secrets::MIN_SECRET_CHARS;

const MAX_SECRETS_IN_TEXT: usize = 8;

pub(crate) enum Piece<'a> {
    Text(&'a str),
    Secret(Typed<'a>),
}

pub(crate) struct Typed<'a>(&'a Entry);

impl<'a> Typed<'a> {
    /// The value, if a document of this origin may have it.
    pub(crate) fn value_for(&self, origin: &str) -> Result<&'a str, Failure> {
        let Self(entry) = *self;
        match &entry.rule {
            Rule::Typed(origins) if origins.iter().any(|listed| listed.ascii_serialization() == origin) => {
                Ok(&entry.value)
            }
            _ => {
                let (name, rule) = (&entry.name, entry.describe_use());
                Err(Failure::policy(format!("secrets.{name} cannot be typed into this frame of {origin}: {rule}")))
            }
        }
    }

    /// Whether it is too short to be redacted.
    pub(crate) fn is_short(&self) -> bool {
        self.0.value.chars().count() < MIN_SECRET_CHARS
    }
}

impl Vault {
    /// None if the text can be typed as it is. That goes for the placeholder of a sealed secret too.
    pub(crate) fn pieces_to_type<'a>(&'a self, text: &'a str) -> Result<Option<Vec<Piece<'a>>>, Failure> {
        let (mut pieces, mut taken) = (Vec::new(), 0);
        for (start, _) in text.match_indices(PLACEHOLDER_START) {
            let is_here = |entry: &&Entry| {
                !matches!(entry.rule, Rule::Sealed(_)) && text[start..].starts_with(&entry.placeholder)
            };
            let Some((entry, before)) = self.0.iter().find(is_here).zip(text.get(taken..start)) else { continue };
            if pieces.len() == 2 * MAX_SECRETS_IN_TEXT {
                return Err(Failure::policy(format!("one text may hold at most {MAX_SECRETS_IN_TEXT} typed secrets")));
            }
            pieces.extend([Piece::Text(before), Piece::Secret(Typed(entry))]);
            taken = start + entry.placeholder.len();
        }
        if pieces.is_empty() {
            return Ok(None);
        }
        pieces.push(Piece::Text(&text[taken..]));
        Ok(Some(pieces))
    }
}
