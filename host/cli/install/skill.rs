//! `wasmwright install-skill`: writes the agent skill where coding agents look for skills.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::options::flags::Switch;

const SKILL: &str = include_str!("../../../skills/wasmwright/SKILL.md");
/// In the home folder: Claude Code's, and the one that Codex and most other agents share.
const AGENT_FOLDERS: [&str; 2] = [".claude", ".agents"];

#[derive(Args, Default)]
pub(in crate::cli) struct SkillOptions {
    /// Replace a copy of the skill that differs from this version's
    #[arg(long, switch = ())]
    replace_skill: Option<bool>,
}

pub(in crate::cli) fn install_skill(mut folders: Vec<PathBuf>, options: &SkillOptions) -> Result<ExitCode> {
    if folders.is_empty() {
        let home = std::env::home_dir().context("there is no home folder; name a folder of skills")?;
        folders.extend(AGENT_FOLDERS.map(|agent| home.join(agent).join("skills")));
    }
    let file_in = |skills: &PathBuf| skills.join("wasmwright").join("SKILL.md");
    for file in folders.iter().map(file_in) {
        ensure!(
            options.replace_skill == Some(true) || fs::read(&file).ok().is_none_or(|text| text == SKILL.as_bytes()),
            "{} was edited or is from another version; pass --replace-skill to replace it",
            file.display()
        );
    }
    for file in folders.iter().map(file_in) {
        let written = fs::create_dir_all(file.with_file_name("")).and_then(|()| fs::write(&file, SKILL));
        written.with_context(|| format!("cannot write {}", file.display()))?;
        writeln!(io::stdout(), "{}", file.display())?;
    }
    Ok(ExitCode::SUCCESS)
}
