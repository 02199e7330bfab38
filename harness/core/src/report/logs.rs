//! Which of a cell's logs a reader should open first: those that a failure names, and then those with errors.

use std::collections::VecDeque;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::CellResult;
use super::moments::Seconds;
use crate::base::text::{clipped, counted, file_name};
use crate::diagnosis::is_an_error;
use crate::history::{Lines, LogSource, marker};

const MOST_LOGS: usize = 5;
const LINES_SHOWN: usize = 10;
const LONGEST_LINE: usize = 400;
/// How much of what one log gains in a second is searched for errors.
const BYTES_SEARCHED: usize = 32 << 10;

#[derive(Serialize, Deserialize)]
pub struct NotableLog {
    name: String,
    /// Relative to the cell's folder.
    path: String,
    why: String,
    is_named: bool,
    excerpt: String,
}

#[derive(Default)]
pub struct Builder {
    logs: IndexMap<(String, String), Log>,
    has_started_steps: bool,
}

#[derive(Default)]
struct Log {
    /// The pod as `NAMESPACE/NAME`, unless the log is a unit's.
    pod: Option<String>,
    errors: usize,
    last_errors: VecDeque<String>,
    last_lines: VecDeque<String>,
    /// The latest second, and how many bytes of it have been searched.
    searched: (u64, usize),
    is_partly_searched: bool,
}

/// Where a log is written, relative to the cell's folder.
pub fn path_of(node: &str, source: &str) -> String {
    format!("logs/{}/{}.log", file_name(node), file_name(source))
}

fn keep(last: &mut VecDeque<String>, line: &str) {
    last.push_back(clipped(&marker::without_digests(line), LONGEST_LINE));
    last.drain(..last.len().saturating_sub(LINES_SHOWN));
}

impl Builder {
    /// Every cluster logs errors while it comes up, so those count only if it never gets further.
    pub fn start_steps(&mut self) {
        if !std::mem::replace(&mut self.has_started_steps, true) {
            self.logs.values_mut().for_each(|log| (log.errors, log.last_errors) = Default::default());
        }
    }

    /// `seconds` gets the lines too, so that each is read only once.
    pub fn take(&mut self, at: f64, lines: &Lines, seconds: &mut Seconds) {
        let log = self.logs.entry((lines.node.clone(), lines.source.to_string())).or_default();
        if let LogSource::Pod { namespace, name, .. } = &lines.source {
            log.pod.get_or_insert_with(|| format!("{namespace}/{name}"));
        }
        if log.searched.0 != at as u64 {
            log.searched = (at as u64, 0);
        }
        let (text, source) = (lines.text(), format!("{} {}", lines.node, lines.source));
        let mut unsearched = memchr::memchr_iter(b'\n', text.as_bytes()).count() + 1;
        for line in text.split('\n') {
            if log.searched.1 > BYTES_SEARCHED {
                log.is_partly_searched = true;
                break;
            }
            let start = &line[..line.floor_char_boundary(LONGEST_LINE)];
            let is_error = is_an_error(start);
            (log.searched.1, unsearched) = (log.searched.1 + start.len() + 1, unsearched - 1);
            seconds.add(at, &source, line, is_error);
            if is_error {
                log.errors += 1;
                keep(&mut log.last_errors, line);
            }
        }
        seconds.count(at, unsearched);
        let last: Vec<_> = text.rsplit('\n').take(LINES_SHOWN).collect();
        last.into_iter().rev().for_each(|line| keep(&mut log.last_lines, line));
    }

    pub fn finish(self, cell: &CellResult) -> Vec<NotableLog> {
        let links = cell.failures.iter().flat_map(|failure| &failure.diagnosis).flat_map(|diagnosis| &diagnosis.chain);
        // The chain's last link is the nearest to the cause.
        let mut mentions: Vec<_> = links.map(|link| link.subject.as_str()).collect();
        mentions.reverse();
        let messages = cell.failures.iter().flat_map(|failure| failure.message.lines());
        mentions.extend(messages.filter(|line| !line.starts_with("expected ")));
        let mut ranked = Vec::new();
        for ((node, source), log) in &self.logs {
            let is_named = |mention: &&str| {
                let has = |name: &str| mention.split([' ', ',', ':', ';']).any(|word| word == name);
                log.pod.as_ref().map_or_else(|| has(node) && has(source), |pod| has(pod) || has(source))
            };
            let mention = mentions.iter().position(is_named);
            if mention.is_some() || log.errors > 0 {
                ranked.push((mention, node, source, log));
            }
        }
        ranked.sort_by_key(|(mention, .., log)| (mention.unwrap_or(usize::MAX), std::cmp::Reverse(log.errors)));
        let notable = |(mention, node, source, log): (Option<usize>, &String, &String, &Log)| {
            let least = if log.is_partly_searched { "at least " } else { "" };
            let when = if self.has_started_steps { " during the steps" } else { "" };
            let (why, lines) = match mention {
                Some(_) => ("the failure names it; these are its last lines".to_owned(), &log.last_lines),
                None => (format!("{least}{}{when}", counted(log.errors, "error line")), &log.last_errors),
            };
            NotableLog {
                name: format!("{source} on {node}"),
                path: path_of(node, source),
                why,
                is_named: mention.is_some(),
                excerpt: Vec::from(lines.clone()).join("\n"),
            }
        };
        ranked.into_iter().take(MOST_LOGS).map(notable).collect()
    }
}
