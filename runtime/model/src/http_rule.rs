use std::{fmt, net::IpAddr, str::FromStr};

use tickcell_schedule::serde_as_text;

use crate::shorten;

/// Where requests may go: `https://api.example.com`, `https://*.example.com:8443`, or `*`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HttpRule {
    Any,
    One(HttpOrigin),
    /// Any host whose name ends in a dot and this one's.
    Subdomains(HttpOrigin),
}

/// A scheme, a host and a port.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HttpOrigin {
    pub is_tls: bool,
    /// In lower case, with no brackets and no last dot.
    pub host: String,
    pub port: u16,
}

impl HttpRule {
    pub fn allows(&self, origin: &HttpOrigin) -> bool {
        match self {
            Self::Any => true,
            Self::One(own) => own == origin,
            Self::Subdomains(own) => {
                (own.is_tls, own.port) == (origin.is_tls, origin.port)
                    && origin.host.strip_suffix(&own.host).is_some_and(|rest| rest.ends_with('.'))
            }
        }
    }

    /// Whether this allows all that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Any, _) => true,
            (_, Self::One(origin)) => self.allows(origin),
            (Self::Subdomains(_), Self::Subdomains(origin)) => self == other || self.allows(origin),
            _ => false,
        }
    }
}

impl FromStr for HttpOrigin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_ascii_lowercase();
        let (is_tls, authority) = match text.split_once("://") {
            Some(("https", rest)) => (true, rest),
            Some(("http", rest)) => (false, rest),
            _ => return Err("begin it with https:// or http://"),
        };
        let authority = authority.strip_suffix('/').unwrap_or(authority);
        if authority.contains(['/', '?', '#', '@']) {
            return Err("a rule is for a whole host, so leave out any path, query or user");
        }
        let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
            Some((host, port)) => {
                (host, port.parse().map_err(|_| "its port is not a number up to 65535")?)
            }
            None => (authority, default_port(is_tls)),
        };
        let host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
            Some(address) => {
                address.parse::<IpAddr>().map_err(|_| "its address is malformed")?.to_string()
            }
            None => {
                let host = host.strip_suffix('.').unwrap_or(host);
                let is_label = |label: &str| {
                    !label.is_empty()
                        && label.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b))
                };
                if host.len() > 253 || !host.split('.').all(is_label) {
                    return Err(
                        "its host is not a name in ASCII; a * can only be the whole first label",
                    );
                }
                host.into()
            }
        };
        Ok(Self { is_tls, host, port })
    }
}

fn default_port(is_tls: bool) -> u16 {
    if is_tls { 443 } else { 80 }
}

impl FromStr for HttpRule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let rule = match text.split_once("://*.") {
            _ if text.trim() == "*" => Ok(Self::Any),
            Some((scheme, rest)) => format!("{scheme}://{rest}").parse().map(Self::Subdomains),
            None => text.parse().map(Self::One),
        };
        rule.map_err(|why| {
            format!(
                "{:?} is not a rule such as \"https://api.example.com\"; {why}",
                shorten(text, 200)
            )
        })
    }
}

impl fmt::Display for HttpOrigin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (scheme, host) = (if self.is_tls { "https" } else { "http" }, &self.host);
        if host.contains(':') {
            write!(f, "{scheme}://[{host}]")
        } else {
            write!(f, "{scheme}://{host}")
        }?;
        if self.port == default_port(self.is_tls) { Ok(()) } else { write!(f, ":{}", self.port) }
    }
}

impl fmt::Display for HttpRule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Any => f.write_str("*"),
            Self::One(origin) => origin.fmt(f),
            Self::Subdomains(origin) => {
                f.write_str(&origin.to_string().replacen("://", "://*.", 1))
            }
        }
    }
}

serde_as_text!(HttpRule, "a rule such as \"https://api.example.com\"");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_covers_only_its_own_scheme_host_and_port() {
        for (rule, other, covers) in [
            ("https://api.example.com", "HTTPS://API.example.com.:443/", true),
            ("https://api.example.com", "http://api.example.com", false),
            ("https://api.example.com", "https://api.example.com:8443", false),
            ("https://api.example.com", "https://api.example.com.evil.test", false),
            ("https://example.com", "https://*.example.com", false),
            ("https://*.example.com", "https://a.b.example.com", true),
            ("https://*.example.com", "https://*.b.example.com", true),
            ("https://*.example.com", "https://example.com", false),
            ("https://*.example.com", "https://evilexample.com", false),
            ("https://*.example.com", "*", false),
            ("http://[::1]:80", "http://[0:0::1]", true),
            ("*", "http://example.com:81", true),
        ] {
            let [rule, other] = [rule, other].map(|text| text.parse::<HttpRule>().unwrap());
            assert_eq!(rule.covers(&other), covers, "{rule} {other}");
            assert_eq!(other.to_string().parse(), Ok(other));
        }
    }

    #[test]
    fn what_is_not_an_origin_is_refused() {
        for text in [
            "example.com",
            "ftp://a",
            "https://",
            "https://a/v1",
            "https://u@a",
            "https://a*.b",
            "https://a:x",
        ] {
            assert!(text.parse::<HttpRule>().unwrap_err().contains(text));
        }
    }
}
