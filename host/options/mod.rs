//! What an operator sets by flag, by variable or in a file. The command line and the HTTP server both read these.

pub(crate) mod flags;
pub(crate) mod secrets_file;
pub(crate) mod settings;
pub(crate) mod store;
pub(crate) mod text_file;
