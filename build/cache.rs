//! Keeps each step's product under a hash of its inputs, in `target/guest`.
//!
//! Profiles, systems and checkouts that share a target folder share it, one build at a time.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

/// Of each step.
const PRODUCTS_KEPT: usize = 12;

pub struct Cache {
    pub folder: PathBuf,
    _lock: File,
}

impl Cache {
    pub fn beside(out_dir: &Path) -> Result<Self> {
        // OUT_DIR is TARGET/[TRIPLE/]PROFILE/build/PACKAGE/out. In any other layout, share nothing.
        let triple = std::env::var("TARGET")?;
        let builds = out_dir.ancestors().nth(2).filter(|folder| folder.ends_with("build"));
        let target = builds.and_then(|folder| folder.ancestors().skip(2).find(|folder| !folder.ends_with(&triple)));
        let folder = target.unwrap_or(out_dir).join("guest");
        fs::create_dir_all(&folder)?;
        let lock = File::create(folder.join("lock"))?;
        lock.lock().context("locking the guest's cache")?;
        Ok(Self { folder, _lock: lock })
    }

    pub fn get_or_make(
        &self,
        step: &str,
        inputs: impl Hash,
        make: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let products = self.folder.join(step);
        let mut digest = DefaultHasher::new();
        inputs.hash(&mut digest);
        let path = products.join(format!("{:016x}", digest.finish()));
        if let Ok(product) = fs::read(&path) {
            File::open(&path)?.set_modified(SystemTime::now())?;
            return Ok(product);
        }
        let product = make()?;
        fs::create_dir_all(&products)?;
        let partial = path.with_extension("partial");
        fs::write(&partial, &product)?;
        fs::rename(partial, path)?;
        remove_oldest(&products)?;
        Ok(product)
    }
}

fn remove_oldest(products: &Path) -> Result<()> {
    let mut by_age = Vec::new();
    for entry in fs::read_dir(products)? {
        let entry = entry?;
        by_age.push((entry.metadata()?.modified()?, entry.path()));
    }
    by_age.sort();
    by_age.iter().rev().skip(PRODUCTS_KEPT).try_for_each(|(_, path)| Ok(fs::remove_file(path)?))
}
