//! The secrets that snippets use by name.

use super::SessionConfig;
use super::switches::Switches;
use crate::vault::Vault;
use crate::{Error, Secret};

impl SessionConfig {
    /// Gives snippets `secrets.NAME`, a placeholder for a value that the host sends or types only where it is bound.
    ///
    /// ```
    /// use wasmwright::{Secret, SessionConfig};
    ///
    /// let bound_to = |url| SessionConfig::default().named_secret("shop", Secret::in_field("hunter2", "password", [url]));
    /// assert!(bound_to("https://shop.example/login").validate().is_ok());
    /// assert!(bound_to("http://shop.example/login").validate().is_err());
    /// ```
    pub fn named_secret(mut self, name: impl Into<String>, secret: Secret) -> Self {
        self.named_secrets.push((name.into(), secret));
        self
    }

    pub(super) fn vault(&self) -> Result<Vault, Error> {
        let vault = Vault::new(&self.named_secrets).map_err(|cause| Error::config("secrets", cause))?;
        let by_switch = Switches::check(&self.browser_args).is_ok_and(|switches| switches.skips_certificate_checks);
        if vault.has_sealed() && (self.ignore_https_errors || by_switch) {
            let setting = if by_switch { "browser-arg" } else { "ignore-https-errors" };
            let cause = "a sealed secret is never sent with certificate checks off; make the machine trust the \
                         certificate instead, or use a typed secret";
            return Err(Error::config(setting, cause));
        }
        Ok(vault)
    }
}
