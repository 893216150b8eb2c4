//! What each kind of webhook takes, how it is signed, and how it says no.

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use http::{Request, header};
use serde_json::{Value, json};
use sha2::Sha256;
use tickcell_host::{
    Scheduler, Tenant,
    model::{ChannelSpec, Format, Name, Webhook, shorten},
};

use crate::{message::Message, request};

const SIGNATURE_HEADER: &str = "X-Tickcell-Signature";
/// Slack splits a longer one, and the others take more.
const MAX_TEXT_BYTES: usize = 4000;
const MAX_WECOM_BYTES: usize = 2048;

pub(crate) async fn send(
    scheduler: &Scheduler,
    tenant: &Tenant,
    channel: &ChannelSpec,
    message: &Message<'_>,
) -> Result<(), String> {
    let reveal = async |name: Option<&Name>| match name {
        Some(name) => tenant.reveal_secret(name).await.map(Some).map_err(|why| why.to_string()),
        None => Ok(None),
    };
    let hidden = reveal(channel.webhook_secret.as_ref()).await?.map(|url| url.parse::<Webhook>());
    let webhook = hidden.transpose().map_err(|why| format!("its webhook_secret: {why}"))?;
    let mut url = webhook.as_ref().or(channel.webhook.as_ref()).ok_or("it has no URL")?.to_string();

    let (mut body, mut request) = (body(tenant, channel, message), Request::builder());
    let (key, now) = (reveal(channel.signing_secret.as_ref()).await?, scheduler.now());
    match (key.as_deref().map(str::trim), channel.format) {
        (None, _) => {}
        (Some(key), Format::DingTalk) => {
            let time = (now.micros() / 1000).to_string();
            let sign = BASE64_STANDARD.encode(mac(key, &format!("{time}\n{key}")));
            let query = form_urlencoded::Serializer::new(String::new())
                .extend_pairs([("timestamp", time), ("sign", sign)])
                .finish();
            url = format!("{url}{}{query}", if url.contains('?') { '&' } else { '?' });
        }
        (Some(key), Format::Feishu) => {
            body["timestamp"] = now.seconds().to_string().into();
            body["sign"] =
                BASE64_STANDARD.encode(mac(&format!("{}\n{key}", now.seconds()), "")).into();
        }
        (Some(key), _) => {
            let signature = hex::encode(mac(key, &body.to_string()));
            request = request.header(SIGNATURE_HEADER, format!("sha256={signature}"));
        }
    }

    let request = request.method("POST").uri(url).header(header::CONTENT_TYPE, "application/json");
    let answer =
        request::send(scheduler, &tenant.definition().settings, request, body.to_string()).await?;
    refusal(channel.format, &answer).map_or(Ok(()), Err)
}

fn body(tenant: &Tenant, channel: &ChannelSpec, message: &Message) -> Value {
    let text = |max_bytes, escapes: &[(&str, &str)]| {
        message.text(max_bytes, |line| {
            escapes.iter().fold(line.into(), |line: String, (from, to)| line.replace(from, to))
        })
    };
    match channel.format {
        Format::Json => json!({
            "tenant": tenant.name(),
            "channel": channel.name,
            "text": text(usize::MAX, &[]),
            "alerts": message.alerts,
        }),
        Format::Slack => {
            let text = text(MAX_TEXT_BYTES, &[("&", "&amp;"), ("<", "&lt;"), (">", "&gt;")]);
            json!({ "text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false })
        }
        Format::DingTalk => {
            json!({ "msgtype": "text", "text": { "content": text(MAX_TEXT_BYTES, &[]) } })
        }
        // Its text reads mentions and links in angle brackets, and has no escape for them.
        Format::WeCom => {
            let text = text(MAX_WECOM_BYTES, &[("<", "＜"), (">", "＞")]);
            json!({ "msgtype": "text", "text": { "content": text } })
        }
        // So does Feishu's, but not the pieces of a post.
        Format::Feishu => {
            let text = text(MAX_TEXT_BYTES, &[]);
            let lines = text.lines().map(|line| json!([{ "tag": "text", "text": line }]));
            let post = json!({ "en_us": { "content": lines.collect::<Value>() } });
            json!({ "msg_type": "post", "content": { "post": post } })
        }
    }
}

/// These services answer 200 whatever happened, with a code in the body.
fn refusal(format: Format, answer: &[u8]) -> Option<String> {
    let (code, message) = match format {
        Format::Json | Format::Slack => return None,
        Format::DingTalk | Format::WeCom => ("errcode", "errmsg"),
        Format::Feishu => ("code", "msg"),
    };
    let answer: Value = serde_json::from_slice(answer).unwrap_or_default();
    let (code, message) = (answer[code].as_i64()?, answer[message].as_str().unwrap_or_default());
    (code != 0)
        .then(|| format!("{format} refused it with the code {code}: {}", shorten(message, 300)))
}

fn mac(key: &str, message: &str) -> Vec<u8> {
    let mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).expect("a key of any length will do");
    mac.chain_update(message).finalize().into_bytes().to_vec()
}
