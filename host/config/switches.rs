//! Checks the operator's switches for the browser, so that none is silently overridden by one of ours.
//!
//! Invariant: an error quotes only a switch's name, since its value may hold a password.

const USE_PROXY: &str = "use --proxy URL, and NO_PROXY for the hosts that it should not carry";
const USE_HOSTS_FILE: &str = "the browser looks up no name itself; put names in /etc/hosts, use a name that ends in \
                              .localhost, or refuse hosts with --block-host";
const NO_UDP: &str = "UDP would pass the network policy by, so the browser always uses TCP; remove it";

/// The switches that ours override, or that would override ours, and what to do instead.
const REFUSED: [(&str, &str); 11] = [
    ("proxy-server", USE_PROXY),
    ("proxy-bypass-list", USE_PROXY),
    ("proxy-pac-url", USE_PROXY),
    ("proxy-auto-detect", USE_PROXY),
    ("host-resolver-rules", USE_HOSTS_FILE),
    ("host-rules", USE_HOSTS_FILE),
    ("enable-quic", NO_UDP),
    ("origin-to-force-quic-on", NO_UDP),
    ("webrtc-ip-handling-policy", NO_UDP),
    ("force-webrtc-ip-handling-policy", NO_UDP),
    ("user-data-dir", "use Wasmwright's own --user-data-dir DIR"),
];

const CERTIFICATE_CHECKS_OFF: [&str; 2] = ["ignore-certificate-errors", "allow-insecure-localhost"];

#[derive(Default)]
pub(super) struct Switches {
    /// For the browser, each with two dashes.
    pub(super) passed: Vec<String>,
    /// Whether one asked for no proxy at all, which is ours to follow.
    pub(super) wants_no_proxy: bool,
    pub(super) skips_certificate_checks: bool,
}

impl Switches {
    pub(super) fn check(arguments: &[String]) -> Result<Self, String> {
        let mut switches = Self::default();
        for argument in arguments {
            // Chromium takes one dash or two. It would open anything else as a URL, and so all that follows a bare `--`.
            let switch = argument.trim().strip_prefix('-').map(|rest| rest.strip_prefix('-').unwrap_or(rest));
            let switch =
                switch.filter(|switch| !switch.is_empty()).ok_or("each must be one switch, such as --lang=de")?;
            let (name, value) = switch.split_once(['=', ' ']).unwrap_or((switch, ""));
            switches.skips_certificate_checks |=
                CERTIFICATE_CHECKS_OFF.iter().any(|off| off.eq_ignore_ascii_case(name));
            match (name.to_ascii_lowercase().as_str(), value.trim_matches(['\'', '"'])) {
                ("no-proxy-server", _) | ("proxy-server", "direct://") | ("proxy-bypass-list", "*") => {
                    switches.wants_no_proxy = true;
                }
                // These ask for what already holds.
                ("webrtc-ip-handling-policy" | "force-webrtc-ip-handling-policy", "" | "disable_non_proxied_udp") => {}
                (name, _) => match REFUSED.iter().find(|(refused, _)| *refused == name) {
                    Some((_, instead)) => return Err(format!("--{name} cannot be followed: {instead}")),
                    None => switches.passed.push(format!("--{switch}")),
                },
            }
        }
        Ok(switches)
    }
}
