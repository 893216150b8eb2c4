use anyhow::Result;
use tickcell_model::{Name, Role, TimeSpan, api::NewToken};

use crate::{
    arguments::word,
    connect::Remote,
    output::{Output, note, optional},
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Create a token for the tenant, and print it, which happens only this once
    Create {
        /// view looks; operate also fires, pauses and retries; admin does all
        #[arg(long, value_name = "admin|operate|view", default_value_t = NewToken::default().role, value_parser = word::<Role>)]
        role: Role,
        /// What the audit trail calls it, beside its id
        #[arg(long)]
        name: Option<Name>,
        /// How long it is good for. A tenant's token makes none that outlives it
        #[arg(long, value_name = "SPAN", default_value_t = NewToken::default().expires_in)]
        expires: TimeSpan,
    },
    /// List the tenant's tokens
    List,
    /// Make a token useless at once
    Revoke {
        /// As `token list` shows it
        id: Name,
    },
}

impl Command {
    pub(crate) async fn run(self, remote: &Remote, output: Output) -> Result<()> {
        let client = remote.connect()?;
        match self {
            Self::Create { role, name, expires } => {
                let created =
                    client.create_token(&NewToken { name, role, expires_in: expires }).await?;
                let (info, tenant) = (&created.info, client.tenant());
                note(format_args!(
                    "{info} is {role} of the tenant {tenant} until {}; it is not shown again",
                    info.expires_at
                ));
                output.show(&created, |text| text.line(&created.token))
            }
            Self::List => output.table(
                &client.tokens().await?,
                "tokens",
                ["ID", "NAME", "ROLE", "CREATED", "EXPIRES"],
                |token| {
                    [
                        token.id.to_string(),
                        optional(token.name.as_ref()),
                        token.role.to_string(),
                        token.created_at.to_string(),
                        token.expires_at.to_string(),
                    ]
                },
            ),
            Self::Revoke { id } => {
                client.revoke_token(&id).await?;
                output.done("revoked", &id)
            }
        }
    }
}
