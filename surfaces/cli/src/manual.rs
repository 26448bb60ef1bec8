//! Shell completions and man pages, made from the command line's own definition.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{CommandFactory, Subcommand};
use clap_complete::Shell;

use crate::arguments::Arguments;

#[derive(Subcommand)]
pub enum Manual {
    /// Print completions for a shell
    #[command(
        after_help = "Example:\n  mkdir -p ~/.local/share/bash-completion/completions\n  realm completions bash > ~/.local/share/bash-completion/completions/realm"
    )]
    Completions {
        #[arg(ignore_case = true)]
        shell: Shell,
    },
    /// Print the man page, or write one for each command into a folder
    #[command(after_help = "Examples:\n  realm man | man -l -\n  realm man ~/.local/share/man/man1")]
    Man { folder: Option<PathBuf> },
}

impl Manual {
    pub fn print(&self) -> io::Result<()> {
        let mut command = Arguments::command().disable_help_subcommand(true);
        command.build();
        match self {
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(*shell, &mut command, "realm", &mut script);
                io::stdout().write_all(&script)
            }
            Self::Man { folder: None } => clap_mangen::Man::new(command).render(&mut io::stdout()),
            Self::Man { folder: Some(folder) } => {
                std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(command, folder))
            }
        }
    }
}
