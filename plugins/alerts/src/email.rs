use std::fs;

use lettre::{
    AsyncSmtpTransport, AsyncTransport, Tokio1Executor,
    message::{Mailbox, header::ContentType},
    transport::smtp::authentication::Credentials,
};
use tickcell_host::{
    PluginError,
    model::{EmailAddress, TenantSettings},
};

use crate::{Smtp, Tls, message::Message};

type Transport = AsyncSmtpTransport<Tokio1Executor>;

pub(crate) struct Mailer {
    transport: Transport,
    from: Mailbox,
}

impl Mailer {
    pub(crate) fn new(smtp: &Smtp) -> Result<Self, PluginError> {
        let mut builder = match smtp.tls {
            Tls::StartTls => Transport::starttls_relay(&smtp.host)?,
            Tls::Implicit => Transport::relay(&smtp.host)?,
            Tls::None => Transport::builder_dangerous(&smtp.host),
        };
        if let Some(port) = smtp.port {
            builder = builder.port(port);
        }
        match (&smtp.user, &smtp.password_file) {
            (None, None) => {}
            (Some(user), Some(path)) => {
                let password = fs::read_to_string(path)
                    .map_err(|error| format!("smtp.password_file: {}: {error}", path.display()))?;
                let password =
                    password.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
                builder = builder.credentials(Credentials::new(user.clone(), password.into()));
            }
            _ => {
                return Err(
                    "smtp: user and password_file go together; give both, or neither".into()
                );
            }
        }
        Ok(Self { transport: builder.build(), from: smtp.from.clone() })
    }

    /// It is plain text, so nothing in it is markup.
    pub(crate) async fn send(
        &self,
        granted: &TenantSettings,
        to: &[EmailAddress],
        message: &Message<'_>,
    ) -> Result<(), String> {
        let mut email = lettre::Message::builder().from(self.from.clone()).message_id(None);
        for address in to {
            granted.check_recipient(address)?;
            email =
                email.to(address.to_string().parse().map_err(|why| format!("{address}: {why}"))?);
        }
        let email = email.subject(&message.subject).header(ContentType::TEXT_PLAIN);
        let email =
            email.body(message.text(usize::MAX, str::to_owned)).map_err(|it| it.to_string())?;
        let sent = self.transport.send(email).await;
        sent.map(drop).map_err(|error| format!("the mail server did not take it: {error}"))
    }
}
