//! One request of a redirect chain, and how the next follows from it.

use std::borrow::Cow;

use bytes::Bytes;
use futures_util::TryStreamExt;
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::multipart::{Form, Part};
use reqwest::{Client, Method, RequestBuilder, StatusCode};
use url::Url;

use crate::protocol::network::{FetchBody, FormValue};
use crate::protocol::types::Header;
use crate::protocol::{Failure, Notices};
use crate::vault::{Outgoing, Vault};

const MAX_HEADERS: usize = 256;
/// The client writes a form's parts through streams nested one in another.
const MAX_FORM_FIELDS: usize = 500;

/// These describe a body, so they go when a redirect drops it.
const BODY_HEADERS: [HeaderName; 4] =
    [header::CONTENT_TYPE, header::CONTENT_ENCODING, header::CONTENT_LANGUAGE, header::CONTENT_LOCATION];

pub(super) struct Request {
    pub url: Url,
    pub method: Method,
    pub headers: HeaderMap,
    body: Body,
}

/// Cheap to send again.
enum Body {
    Bytes(Bytes),
    Form(Vec<Field>),
}

struct Field {
    name: String,
    content: Bytes,
    /// The name and the media type of a file.
    file: Option<(String, String)>,
}

impl Request {
    /// Each layer of headers overrides the names that it shares with those before it.
    pub(super) fn new(url: &str, method: &str, layers: &[&[Header]], body: FetchBody) -> Result<Self, Failure> {
        let url = Url::parse(url).map_err(|_| Failure::bad_argument(format!("Invalid URL: {url:?}")))?;
        let method = Method::from_bytes(method.to_ascii_uppercase().as_bytes()).ok();
        let method = method.filter(|method| method != Method::CONNECT);
        let method = method.ok_or_else(|| Failure::bad_argument("the HTTP method is not valid"))?;
        let mut headers = HeaderMap::new();
        for layer in layers {
            headers.extend(header_map(layer)?);
        }
        // Framing that disagreed with the body would smuggle a second request into the connection.
        headers.remove(header::CONTENT_LENGTH);
        headers.remove(header::TRANSFER_ENCODING);
        // Headers copied from the browser offer an encoding that we cannot decode.
        if headers.get(header::ACCEPT_ENCODING).is_none_or(|offer| header_text(offer).contains("zstd")) {
            // A range of an encoded body could not be decoded by itself.
            let offer = if headers.contains_key(header::RANGE) { "identity" } else { "gzip, deflate, br" };
            headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static(offer));
        }
        let body = match body {
            FetchBody::Empty => Body::Bytes(Bytes::new()),
            FetchBody::Bytes(bytes) => Body::Bytes(bytes.into()),
            FetchBody::Multipart(fields) if fields.len() > MAX_FORM_FIELDS => {
                return Err(Failure::policy(format!("a multipart form is limited to {MAX_FORM_FIELDS} fields")));
            }
            FetchBody::Multipart(fields) => {
                headers.remove(header::CONTENT_TYPE);
                Body::Form(fields.into_iter().map(Field::new).collect())
            }
        };
        Ok(Self { url: web_only(url)?, method, headers, body })
    }

    pub(super) fn prepare(&self, client: &Client) -> Result<RequestBuilder, Failure> {
        let builder = client.request(self.method.clone(), self.url.clone()).headers(self.headers.clone());
        let takes_body = matches!(self.method, Method::POST | Method::PUT | Method::PATCH);
        Ok(match &self.body {
            Body::Bytes(bytes) if bytes.is_empty() && takes_body => builder.header(header::CONTENT_LENGTH, 0),
            Body::Bytes(bytes) if bytes.is_empty() => builder,
            Body::Bytes(bytes) => builder.body(bytes.clone()),
            Body::Form(fields) => builder.multipart(form_of(fields)?),
        })
    }

    /// A copy with the values of the sealed secrets that are bound to this URL, if it has any. A redirect follows from
    /// the original, and so takes no value along.
    pub(super) async fn unsealed(
        &self,
        vault: &Vault,
        checks_certificates: bool,
        notices: &Notices,
    ) -> Result<Option<Self>, Failure> {
        if vault.is_empty() {
            return Ok(None);
        }
        let header = |(name, value): (&HeaderName, &HeaderValue)| Header {
            name: name.to_string(),
            value: header_text(value).into(),
        };
        let mut headers: Vec<_> = self.headers.iter().map(header).collect();
        let body = match &self.body {
            Body::Bytes(bytes) => bytes.clone(),
            Body::Form(fields) => {
                let form = form_of(fields)?;
                let value = format!("multipart/form-data; boundary={}", form.boundary());
                headers.push(Header { name: header::CONTENT_TYPE.to_string(), value });
                let chunks = form.into_stream().try_collect::<Vec<Bytes>>().await;
                chunks.map_err(|error| Failure::other(error.to_string()))?.concat().into()
            }
        };
        vault.report_strays(self.url.as_str(), &headers, &body, notices);
        let (url, method) = (self.url.clone(), self.method.to_string());
        let mut outgoing = Outgoing { url, method, headers, body, is_body_whole: true, checks_certificates };
        let changed = vault.unseal(&mut outgoing, notices);
        if !changed.headers && !changed.body {
            return Ok(None);
        }
        let (headers, body) = (header_map(&outgoing.headers)?, Body::Bytes(outgoing.body));
        Ok(Some(Self { url: outgoing.url, method: self.method.clone(), headers, body }))
    }

    /// Becomes the request that the Fetch standard makes after this redirect.
    pub(super) fn follow(&mut self, status: StatusCode, location: &str) -> Result<(), Failure> {
        let next = self.url.join(location);
        let next = web_only(next.map_err(|_| Failure::other("the server redirected to an invalid URL"))?)?;
        let becomes_get = match status {
            StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => self.method == Method::POST,
            StatusCode::SEE_OTHER => self.method != Method::HEAD,
            _ => false,
        };
        if becomes_get {
            self.method = Method::GET;
            self.body = Body::Bytes(Bytes::new());
            for name in BODY_HEADERS {
                self.headers.remove(name);
            }
        }
        self.headers.remove(header::COOKIE);
        if next.origin() != self.url.origin() {
            self.headers.remove(header::AUTHORIZATION);
            self.headers.remove(header::HOST);
        }
        self.url = next;
        Ok(())
    }
}

impl Field {
    fn new((name, value): (String, FormValue)) -> Self {
        let name = quotable(&name);
        match value {
            FormValue::Text(text) => Self { name, content: text.into(), file: None },
            FormValue::File(file) => {
                let guess = || mime_guess::from_path(&file.name).first_or_octet_stream().to_string();
                let media_type = file.mime_type.filter(|given| !given.is_empty()).unwrap_or_else(guess);
                Self { name, content: file.content.into(), file: Some((quotable(&file.name), media_type)) }
            }
        }
    }

    fn append(form: Form, field: &Self) -> Result<Form, Failure> {
        let mut part = Part::stream_with_length(field.content.clone(), field.content.len() as u64);
        if let Some((name, media_type)) = &field.file {
            let invalid = |_| Failure::bad_argument(format!("{media_type:?} is not a valid mimeType"));
            part = part.file_name(name.clone()).mime_str(media_type).map_err(invalid)?;
        }
        Ok(form.part(field.name.clone(), part))
    }
}

fn form_of(fields: &[Field]) -> Result<Form, Failure> {
    fields.iter().try_fold(Form::new().percent_encode_noop(), Field::append)
}

/// Escapes a name as browsers do in a form, so that it cannot end its quotes or its line.
fn quotable(name: &str) -> String {
    name.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A")
}

fn web_only(url: Url) -> Result<Url, Failure> {
    match url.scheme() {
        "http" | "https" => Ok(url),
        scheme => Err(Failure::policy(format!("{scheme}: URLs cannot be requested; use http or https"))),
    }
}

fn header_map(headers: &[Header]) -> Result<HeaderMap, Failure> {
    if headers.len() > MAX_HEADERS {
        return Err(Failure::policy(format!("a request is limited to {MAX_HEADERS} headers")));
    }
    let parse = |Header { name, value }: &Header| {
        let pair = HeaderName::try_from(name).ok().zip(HeaderValue::from_bytes(value.as_bytes()).ok());
        let pair = pair.filter(|_| value.chars().all(|character| u8::try_from(character).is_ok()));
        pair.ok_or_else(|| Failure::bad_argument(format!("the header {name:?} has an invalid name or value")))
    };
    headers.iter().map(parse).collect()
}

pub(super) fn header_text(value: &HeaderValue) -> Cow<'_, str> {
    String::from_utf8_lossy(value.as_bytes())
}
