//! Key names, as Playwright and Stagehand spell them, over chromiumoxide's US layout.

use chromiumoxide::keys::{KeyDefinition, USKEYBOARD_LAYOUT};

use crate::browser::model::Key;
use crate::protocol::Failure;

pub(super) const ALT: i64 = 1;
pub(super) const CONTROL: i64 = 2;
pub(super) const META: i64 = 4;
pub(super) const SHIFT: i64 = 8;

const MAX_CHORD_KEYS: usize = 16;
const MAX_NAME_SHOWN: usize = 40;

/// The layout has these only on the keypad, or not at all.
static MISSING: [KeyDefinition; 3] = [
    KeyDefinition { key: "+", key_code: 187, code: "Equal", text: None },
    KeyDefinition { key: "*", key_code: 56, code: "Digit8", text: None },
    KeyDefinition { key: "Enter", key_code: 13, code: "NumpadEnter", text: Some("\r") },
];
static LAYOUT: [KeyDefinition; USKEYBOARD_LAYOUT.len()] = USKEYBOARD_LAYOUT;

fn layout() -> impl Iterator<Item = &'static KeyDefinition> + Clone {
    LAYOUT.iter().chain(&MISSING)
}

fn main_keys() -> impl Iterator<Item = &'static KeyDefinition> {
    layout().filter(|key| !key.code.starts_with("Numpad"))
}

fn unalias(name: &str) -> &str {
    match name.to_ascii_lowercase().as_str() {
        "\n" | "\r" | "return" => "Enter",
        "controlormeta" => crate::os::SHORTCUT_KEY,
        "ctrl" => "Control",
        "cmd" | "command" | "win" | "windows" => "Meta",
        "option" => "Alt",
        "esc" => "Escape",
        "del" => "Delete",
        "spacebar" => "Space",
        "up" => "ArrowUp",
        "down" => "ArrowDown",
        "left" => "ArrowLeft",
        "right" => "ArrowRight",
        "pgup" => "PageUp",
        "pgdn" => "PageDown",
        _ => name,
    }
}

fn only_character(text: &str) -> Option<char> {
    let mut characters = text.chars();
    characters.next().filter(|_| characters.next().is_none())
}

impl From<&KeyDefinition> for Key {
    fn from(definition: &KeyDefinition) -> Self {
        let code = if definition.code == "undefined" { "" } else { definition.code };
        Self { key: definition.key.into(), code, key_code: definition.key_code }
    }
}

impl Key {
    /// None for a character that the layout cannot type.
    pub(super) fn typing(character: char) -> Option<Self> {
        let name = character.to_string();
        main_keys().find(|key| key.key == unalias(&name)).map(Self::from)
    }

    /// A character stands for itself; a code such as `KeyA` gives what that key types, with or without Shift.
    pub(super) fn named(name: &str, is_shifted: bool) -> Result<Self, Failure> {
        if let Some(character) = only_character(name) {
            return Ok(Self::typing(character).unwrap_or_else(|| Self { key: name.into(), code: "", key_code: 0 }));
        }
        let wanted = unalias(name);
        let mut on_that_key = layout().filter(|key| key.code.eq_ignore_ascii_case(wanted) && wanted != "undefined");
        let plain = on_that_key.next();
        let shifted = on_that_key.find(|key| is_shifted && plain.is_some_and(|plain| plain.key != key.key));
        let found = shifted.or(plain).or_else(|| main_keys().find(|key| key.key.eq_ignore_ascii_case(wanted)));
        found.map(|found| Self::from(found).with_keypad_shift(is_shifted)).ok_or_else(|| {
            let shown: String = name.chars().take(MAX_NAME_SHOWN).collect();
            Failure::other(format!(
                "Unknown key: {shown:?}. Keys look like \"Enter\", \"ArrowDown\", \"a\" or \"Control+a\"; \
                 for text use fill() or keyboard.type()"
            ))
        })
    }

    /// As in Playwright, Num Lock is off and Shift gives the digits. The layout has neither those nor the keypad's Delete.
    fn with_keypad_shift(self, is_shifted: bool) -> Self {
        let (key, key_code) = match (self.code.strip_prefix("Numpad"), is_shifted) {
            (Some("Decimal"), true) => (".", 110),
            (Some("Decimal"), false) => ("Delete", 46),
            (Some(name), true) => match name.parse::<i64>() {
                Ok(digit) => (name, 96 + digit),
                Err(_) => return self,
            },
            _ => return self,
        };
        Self { key: key.into(), key_code, ..self }
    }

    /// What pressing it adds to a text field.
    pub(super) fn text(&self) -> Option<&str> {
        match self.key.as_str() {
            "Enter" => Some("\r"),
            key => only_character(key).filter(|character| !character.is_control()).map(|_| key),
        }
    }

    /// Its bit among an event's modifiers; 0 for other keys.
    pub(super) fn modifier(&self) -> i64 {
        match self.key.as_str() {
            "Alt" => ALT,
            "Control" => CONTROL,
            "Meta" => META,
            "Shift" => SHIFT,
            _ => 0,
        }
    }

    /// As in `KeyboardEvent.location`.
    pub(super) fn location(&self) -> i64 {
        match self.modifier() {
            0 if self.code.starts_with("Numpad") => 3,
            0 => 0,
            _ if self.code.ends_with("Right") => 2,
            _ => 1,
        }
    }

    pub(super) fn is_same_key(&self, other: &Self) -> bool {
        self.code == other.code && (!self.code.is_empty() || self.key == other.key)
    }
}

/// Keys to hold down together, such as `Control+Shift+T`. Every name in it is known.
pub(crate) struct Chord(pub(super) Vec<String>);

impl Chord {
    pub(crate) fn parse(text: &str) -> Result<Self, Failure> {
        let mut names = Vec::new();
        let mut name = String::new();
        for character in text.chars() {
            // A `+` with nothing before it is the key itself.
            if character != '+' || name.is_empty() {
                name.push(character);
            } else if names.len() + 1 < MAX_CHORD_KEYS {
                names.push(std::mem::take(&mut name));
            } else {
                return Err(Failure::bad_argument(format!("a chord may have {MAX_CHORD_KEYS} keys at most")));
            }
        }
        names.push(name);
        names.iter().try_for_each(|name| Key::named(name, false).map(drop))?;
        Ok(Self(names))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(name: &str, is_shifted: bool) -> (String, &'static str, i64) {
        let Key { key, code, key_code } = Key::named(name, is_shifted).unwrap();
        (key, code, key_code)
    }

    #[test]
    fn every_printable_ascii_character_has_a_key_off_the_keypad() {
        for character in ' '..='~' {
            let key = Key::typing(character).unwrap();
            assert_eq!((key.text(), key.location()), (Some(character.to_string().as_str()), 0));
        }
    }

    #[test]
    fn shift_changes_a_code_but_not_a_character() {
        assert_eq!(described("KeyA", true), ("A".into(), "KeyA", 65));
        assert_eq!(described("Digit8", true), ("*".into(), "Digit8", 56));
        assert_eq!(described("a", true), ("a".into(), "KeyA", 65));
        assert_eq!(described("ArrowLeft", true), ("ArrowLeft".into(), "ArrowLeft", 37));
    }

    #[test]
    fn names_take_any_case_and_common_short_forms() {
        assert_eq!(described("ENTER", false), described("return", false));
        assert_eq!(described("ctrl", false), ("Control".into(), "ControlLeft", 17));
        assert_eq!(described("space", false), (" ".into(), "Space", 32));
    }

    #[test]
    fn a_chord_may_end_in_plus_and_holds_only_known_keys() {
        assert_eq!(Chord::parse("Control++").unwrap().0, ["Control", "+"]);
        for text in ["", "Control+", "Control+Banana", "undefined", &"a+".repeat(100)] {
            assert!(Chord::parse(text).is_err(), "{text}");
        }
    }
}
