//! `avc`.

use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::PathBuf;

use anyhow::Result;
use hopcheck_core::audit::{self, Kind, LogItem, Summary};
use hopcheck_core::yaml::Invalid;

use super::terminal::{note_written, to_standard_error};
use super::{Exit, print};

#[derive(clap::Args)]
pub struct Avc {
    /// An audit log, a journal, or any text with denials pasted into it [default: standard input]
    file: Option<PathBuf>,
    /// Print each denial as a line of JSON
    #[arg(long, env = "HOPCHECK_JSON", value_parser = clap::builder::FalseyValueParser::new())]
    json: bool,
    /// Print the denials as a bug's `signature`
    #[arg(long, env = "HOPCHECK_SIGNATURE", value_parser = clap::builder::FalseyValueParser::new(), conflicts_with = "json")]
    signature: bool,
}

impl Avc {
    pub(super) fn execute(self) -> Result<Exit> {
        let file = self.file.as_ref().filter(|path| path.as_os_str() != "-");
        let name = file.map_or("standard input".into(), |path| path.display().to_string());
        let unreadable = |error| Invalid(format!("cannot read {name}: {error}"));
        let input: Box<dyn Read> = match file {
            Some(path) => Box::new(std::fs::File::open(path).map_err(unreadable)?),
            None => Box::new(std::io::stdin()),
        };
        // Text with a UTF-16 byte-order mark is converted, and any other passes through.
        let input = encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        let mut input = BufReader::with_capacity(1 << 18, input);
        let start = input.fill_buf().map_err(unreadable)?;
        if [&b"\x1f\x8b"[..], b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh", b"PK\x03\x04", b"LPKSHHRH"]
            .iter()
            .any(|magic| start.starts_with(magic))
        {
            return Err(
                Invalid(format!("{name} is not text; pipe it in through zcat, journalctl --file or the like")).into()
            );
        }

        let mut summary = Summary::default();
        let mut lines = BufWriter::new(std::io::stdout());
        audit::read(input, |item| {
            if let LogItem::Denial(denial) = &item
                && self.json
                && denial.is_complete()
                && denial.kind != Kind::Error
            {
                // A file's name may hold a command for the runner of a CI system. The escape means the same in JSON.
                let line = serde_json::to_string(denial).expect("a denial is plain data").replace("##", r"#\u0023");
                note_written(writeln!(lines, "{line}"));
            }
            summary.add(item);
        })
        .map_err(unreadable)?;
        note_written(lines.flush());

        let notes = summary.notes().join("\n");
        if !self.json && !self.signature {
            print(format!("{summary}\n\n{notes}").trim_end());
            return Ok(Exit::Success);
        }
        if !notes.is_empty() {
            to_standard_error(&notes);
        }
        if self.signature {
            print(
                &summary
                    .signature()
                    .ok_or_else(|| Invalid(format!("{name} holds no denial to make a signature of")))?,
            );
        }
        Ok(Exit::Success)
    }
}
