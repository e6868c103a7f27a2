//! The four wire formats that the providers speak, and where each provider listens.
//!
//! Replies are read loosely, by path: providers add fields often, and compatible servers leave many out.

mod chat;
mod gemini;
mod messages;
mod responses;
mod terms;

use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::Value;
use url::Url;

pub(super) use self::terms::Terms;
use super::name::{ModelName, Provider};
use super::usage::Usage;
use crate::service::{Secret, with_segments};

/// One request for structured output.
#[derive(Clone)]
pub(super) struct Question {
    /// The schema's name, which some formats require.
    pub name: &'static str,
    pub system: String,
    pub user: String,
    /// In base64.
    pub png: Option<String>,
    /// Within the subset that the provider accepts; see `ai::schema`.
    pub schema: Value,
}

impl Question {
    fn system_with_schema(&self) -> String {
        format!("{}\n\nThe answer must fit this JSON Schema:\n{}", self.system, self.schema)
    }
}

pub(super) struct Reply {
    /// The model's text.
    pub answer: Result<String, Unanswered>,
    pub usage: Usage,
}

impl Reply {
    pub(super) fn followed_by(mut self, next: Self) -> Self {
        self.usage.add(next.usage);
        Self { answer: self.answer.and_then(|start| Ok(start + &next.answer?)), ..self }
    }
}

#[derive(Debug, PartialEq)]
pub(super) enum Unanswered {
    Refused(String),
    CutOff,
    /// For a reason that is neither a refusal nor a limit.
    Stopped(String),
    Invalid(String),
}

impl Unanswered {
    fn stopped(reason: &str, explanation: &Value) -> Self {
        Self::Stopped(explanation.as_str().map_or_else(|| reason.to_owned(), |text| format!("{reason}: {text}")))
    }
}

#[derive(Clone, Copy)]
pub(super) enum Api {
    Responses,
    Messages,
    Gemini,
    Chat,
}

impl Api {
    pub(super) fn of(provider: Provider) -> Self {
        match provider {
            Provider::OpenAi => Self::Responses,
            Provider::Anthropic => Self::Messages,
            Provider::Google => Self::Gemini,
            Provider::Groq | Provider::Cerebras | Provider::OpenAiCompatible => Self::Chat,
        }
    }

    pub(super) fn headers(self, key: Option<&Secret>) -> Result<HeaderMap, String> {
        let mut headers = HeaderMap::new();
        if let Self::Messages = self {
            headers.insert("anthropic-version", HeaderValue::from_static(messages::VERSION));
        }
        let places: &[_] = match self {
            Self::Responses | Self::Chat => &[("authorization", "Bearer ")],
            Self::Gemini => &[("x-goog-api-key", "")],
            // Anthropic's SDK sends the first to its own API, and the second to Microsoft Foundry.
            Self::Messages => &[("authorization", "Bearer "), ("x-api-key", "")],
        };
        if let Some(key) = key {
            for (name, prefix) in places {
                headers.insert(*name, key.header(prefix)?);
            }
        }
        Ok(headers)
    }

    /// How many fields of a schema may be left out of `required`.
    pub(super) fn max_optional_fields(self) -> usize {
        if let Self::Messages = self { messages::MAX_OPTIONAL_FIELDS } else { 0 }
    }

    pub(super) fn body(self, model: Option<&str>, question: &Question, terms: Terms) -> Value {
        match self {
            Self::Responses => responses::body(model, question, terms),
            Self::Messages => messages::body(model, question, terms),
            Self::Gemini => gemini::body(question, terms),
            Self::Chat => chat::body(model, question, terms),
        }
    }

    /// The next request, if the reply holds only the start of an answer.
    pub(super) fn continuation(self, request: &Value, reply: &Value) -> Option<Value> {
        if let Self::Gemini = self { gemini::continuation(request, reply) } else { None }
    }

    pub(super) fn read(self, body: &Value) -> Reply {
        let (answer, usage) = match self {
            Self::Responses => (responses::answer(body), responses::usage(body)),
            Self::Messages => (messages::answer(body), messages::usage(body)),
            Self::Gemini => (gemini::answer(body), gemini::usage(body)),
            Self::Chat => (chat::answer(body), chat::usage(body)),
        };
        let answer = answer.and_then(|text| match body["error"]["message"].as_str() {
            Some(message) if text.trim().is_empty() => Err(Unanswered::Invalid(message.to_owned())),
            _ => Ok(text),
        });
        Reply { answer, usage }
    }
}

pub(super) fn url_of(name: &ModelName, base_url: Option<&Url>) -> Result<Url, String> {
    let generate = format!("{}:generateContent", name.id.strip_prefix("models/").unwrap_or(&name.id));
    // OpenAI's SDK takes the version as part of the base URL, and the others' add it themselves.
    let (origin, version, sdk_adds_version, operation): (_, &[&str], _, &[&str]) = match name.provider {
        Provider::OpenAi => (Some("https://api.openai.com"), &["v1"], false, &["responses"]),
        Provider::Anthropic => (Some("https://api.anthropic.com"), &["v1"], true, &["messages"]),
        Provider::Google => {
            (Some("https://generativelanguage.googleapis.com"), &["v1beta"], true, &["models", &generate])
        }
        Provider::Groq => (Some("https://api.groq.com"), &["openai", "v1"], true, &["chat", "completions"]),
        Provider::Cerebras => (Some("https://api.cerebras.ai"), &["v1"], true, &["chat", "completions"]),
        Provider::OpenAiCompatible => (None, &["v1"], false, &["chat", "completions"]),
    };
    let base = base_or(base_url, origin)?;
    if base.path().ends_with(&format!("/{}", operation.join("/"))) {
        return Ok(base);
    }
    let lacks_version = base.path() == "/" || (sdk_adds_version && !base.path().contains("/v1"));
    Ok(with_segments(&base, &[if lacks_version { version } else { &[] }, operation].concat()))
}

pub(super) fn gateway_url(region: Option<&str>, base_url: Option<&Url>) -> Result<Url, String> {
    let origin = match region {
        Some("us-east-1") => "https://api.use1.stagehand.browserbase.com",
        Some("eu-central-1") => "https://api.euc1.stagehand.browserbase.com",
        Some("ap-southeast-1") => "https://api.apse1.stagehand.browserbase.com",
        _ => "https://api.stagehand.browserbase.com",
    };
    let base = base_or(base_url, Some(origin))?;
    Ok(with_segments(&base, if base.path() == "/" { &["v1", "llm", "responses"] } else { &["responses"] }))
}

fn base_or(base_url: Option<&Url>, origin: Option<&str>) -> Result<Url, String> {
    let base = base_url.cloned().or_else(|| origin?.parse().ok());
    base.ok_or_else(|| "an openai-compatible model needs the server's own, set with --model-base-url".to_owned())
}

fn items(list: &Value) -> impl Iterator<Item = &Value> + Clone {
    list.as_array().into_iter().flatten()
}

fn tokens(count: &Value) -> u64 {
    count.as_u64().unwrap_or_default()
}

fn data_url(png: &str) -> String {
    format!("data:image/png;base64,{png}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(name: &str, base: Option<&str>) -> String {
        url_of(&name.parse().unwrap(), base.map(|base| base.parse().unwrap()).as_ref()).unwrap().into()
    }

    #[test]
    fn each_provider_has_its_documented_address() {
        assert_eq!(url("openai/m", None), "https://api.openai.com/v1/responses");
        assert_eq!(url("anthropic/m", None), "https://api.anthropic.com/v1/messages");
        assert_eq!(
            url("google/models/m", None),
            "https://generativelanguage.googleapis.com/v1beta/models/m:generateContent"
        );
        assert_eq!(url("groq/openai/m", None), "https://api.groq.com/openai/v1/chat/completions");
        assert_eq!(url("cerebras/m", None), "https://api.cerebras.ai/v1/chat/completions");
    }

    #[test]
    fn a_base_url_works_with_or_without_its_version() {
        for base in ["http://h.test", "http://h.test/v1", "http://h.test/v1/", "http://h.test/v1/chat/completions"] {
            assert_eq!(url("openai-compatible/m", Some(base)), "http://h.test/v1/chat/completions");
        }
        assert_eq!(url("openai/m", Some("http://h.test/team?a=b")), "http://h.test/team/responses?a=b");
        assert_eq!(url("anthropic/m", Some("http://h.test/team")), "http://h.test/team/v1/messages");
        assert_eq!(url("anthropic/m", Some("http://h.test/team/v1")), "http://h.test/team/v1/messages");
    }
}
