//! `wasmwright install-browser` and `wasmwright install-skill`.

mod browser;
mod catalog;
mod skill;

pub(super) use browser::{BrowserOptions, install_browser};
pub(super) use skill::{SkillOptions, install_skill};
