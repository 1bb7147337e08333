//! `wavetap completions` and `wavetap manual`, both made from the definition of the command line.

use crate::failure::Outcome;
use crate::{Cli, console};
use clap::{Command, CommandFactory, ValueHint};
use clap_complete::Shell;
use clap_mangen::Man;
use std::io::Write;
use std::path::{Path, PathBuf};
use wavetap_capture::output::write_file;

/// The sections of the first page besides the commands and options.
const APPENDIX: &str = r".SH EXIT STATUS
.TP
0
Done, perhaps with warnings.
.TP
1
A threshold or a self-test failed.
.TP
2
Bad usage or unusable input.
.TP
3
No GPU, runtime or permission.
.PP
Once its program has started, \fBrecord\fR passes on that program's failure.
.SH EXAMPLES
.nf
wavetap demo \-d sample && wavetap report sample
wavetap record \-\-att \-d results \-\- ./my_program
.fi
";

#[derive(clap::Args)]
pub(crate) struct Completions {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

#[derive(clap::Args)]
pub(crate) struct Pages {
    /// The folder to write them into, such as ~/.local/share/man/man1
    #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
    folder: PathBuf,
}

impl Completions {
    pub(crate) fn run(self) -> Outcome {
        // The generator panics if it cannot write, so it is not given the pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "wavetap", &mut script);
        console::print(|out| out.write_all(&script))
    }
}

impl Pages {
    pub(crate) fn run(self) -> Outcome {
        let mut program = Cli::command().disable_help_subcommand(true);
        program.build();
        write_pages(&program, APPENDIX, &self.folder)
    }
}

/// Writes the page of `command`, and one for each command under it.
fn write_pages(command: &Command, appendix: &str, folder: &Path) -> Outcome {
    let title = command
        .get_display_name()
        .unwrap_or(command.get_name())
        .to_uppercase();
    let page = Man::new(command.clone())
        .title(title)
        .source(concat!("wavetap ", env!("CARGO_PKG_VERSION")));
    write_file(&folder.join(page.get_filename()), |file| {
        page.render(file)?;
        file.write_all(appendix.as_bytes())
    })?;
    for inner in command.get_subcommands() {
        if !inner.is_hide_set() {
            write_pages(inner, "", folder)?;
        }
    }
    Ok(())
}
