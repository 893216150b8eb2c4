//! The `tickcell` binary: the server, and the commands that work with it or without it.

mod apply;
mod arguments;
mod backup;
mod calendar;
mod channel;
mod check;
mod compile;
mod config;
mod connect;
mod deploy;
mod events;
mod exec;
mod import;
mod job;
mod job_options;
mod life_cycle;
mod local_server;
mod logging;
mod login;
mod module;
mod next;
mod output;
mod overview;
mod pausing;
mod plugin_config;
mod pool;
mod project;
mod quartz_config;
mod run;
mod secret;
mod serve;
mod signals;
mod store;
mod tenant;
mod token;
mod trigger;
mod upload;
mod worker;

use std::{io, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use connect::Remote;
use output::Output;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A durable job scheduler whose jobs are WebAssembly, each run in a fresh sandbox
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    remote: Remote,
}

#[derive(Subcommand)]
enum Command {
    /// Run the scheduler, with its HTTP API and its console
    Serve(serve::Serve),
    /// Take runs from a server, as one of a pool's workers
    Worker(worker::Worker),
    #[command(flatten)]
    Project(project::Command),
    /// Run a Wasm file once, in the server's sandbox but with no server
    Exec(exec::Exec),
    /// Show when a cron expression, or each trigger of a manifest, fires next
    Next(next::Next),
    /// Check a manifest or Quartz's job XML with its modules, a server config, or a Wasm file
    Check(check::Check),
    /// Print another scheduler's jobs as a manifest
    #[command(subcommand)]
    Import(import::Command),
    /// Upload a Wasm file, and schedule it as a job
    Deploy(deploy::Deploy),
    /// Upload the modules of a manifest or of Quartz's job XML, and create or update its jobs
    Apply(apply::Apply),
    /// Look at jobs, and tell them what to do
    #[command(subcommand)]
    Job(job::Command),
    /// Look at triggers, add them, and tell them what to do
    #[command(subcommand)]
    Trigger(trigger::Command),
    /// Look at runs and their logs, and interrupt or retry them
    #[command(subcommand)]
    Run(run::Command),
    /// Look at calendars, and add or delete them
    #[command(subcommand)]
    Calendar(calendar::Command),
    /// Look at the channels for alerts, and test them
    #[command(subcommand)]
    Channel(channel::Command),
    /// Create pools of workers, and look at them
    #[command(subcommand)]
    Pool(pool::Command),
    /// Print events as they happen
    Events(events::Events),
    /// Upload modules, look at their versions, and roll them back
    #[command(subcommand)]
    Module(module::Command),
    /// Set and delete the secrets that jobs can be given
    #[command(subcommand)]
    Secret(secret::Command),
    /// Create tenants, set their quotas and grants, and see what they use
    #[command(subcommand)]
    Tenant(tenant::Command),
    /// Create and revoke a tenant's tokens
    #[command(subcommand)]
    Token(token::Command),
    #[command(flatten)]
    Login(login::Command),
    #[command(hide = true, name = compile::COMMAND)]
    Compile(compile::Compile),
    #[command(flatten)]
    Overview(overview::Command),
    #[command(flatten)]
    LifeCycle(life_cycle::Command),
    #[command(flatten)]
    Backup(backup::Command),
    /// Print the script with which a shell completes these commands
    Completions { shell: Shell },
}

#[tokio::main]
async fn main() -> ExitCode {
    let Cli { command, output, remote } = Cli::parse();
    let result = match command {
        Command::Serve(serve) => serve.run(output).await,
        Command::Worker(worker) => worker.run(output).await,
        Command::Pool(command) => command.run(&remote, output).await,
        Command::Exec(exec) => exec.run(output).await,
        Command::Next(next) => next.run(output),
        Command::Check(check) => check.run(output).await,
        Command::Apply(apply) => apply.run(&remote, output).await,
        Command::Project(command) => command.run(output),
        Command::Import(command) => command.run(output),
        Command::Events(events) => events.run(&remote, output).await,
        Command::Trigger(command) => command.run(&remote, output).await,
        Command::Deploy(command) => command.run(&remote, output).await,
        Command::Module(command) => command.run(&remote, output).await,
        Command::Secret(command) => command.run(&remote, output).await,
        Command::Token(command) => command.run(&remote, output).await,
        Command::Overview(command) => command.run(&remote, output).await,
        Command::Login(command) => command.run(&remote, output).await,
        Command::Compile(compile) => return compile.run(),
        Command::Calendar(command) => command.run(&remote, output).await,
        Command::Tenant(command) => command.run(&remote, output).await,
        Command::LifeCycle(command) => command.run(&remote, output).await,
        Command::Channel(command) => command.run(&remote, output).await,
        Command::Backup(command) => command.run(&remote, output).await,
        Command::Completions { shell } => completions(shell, output),
        Command::Job(command) => command.run(&remote, output).await,
        Command::Run(command) => command.run(&remote, output).await,
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever reads the output, such as `head`, has had enough.
        Err(error) if error.downcast_ref().is_some_and(is_broken_pipe) => ExitCode::SUCCESS,
        Err(error) => {
            output.error(&error);
            ExitCode::FAILURE
        }
    }
}

fn completions(shell: Shell, output: Output) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "tickcell", &mut script);
    let script = String::from_utf8(script)?;
    output.show_document(&script, &script)
}

fn is_broken_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}
