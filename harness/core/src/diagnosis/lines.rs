//! Which line of a log tells what went wrong.

use std::sync::LazyLock;

use regex::Regex;

use super::Signatures;
use crate::base::text::gist;

/// How many of a log's last lines are searched.
const LINES_SEARCHED: usize = 2000;
/// A container that has logged this many lines since it complained has got past that.
const RECENT_LINES_OF_A_CONTAINER: usize = 20;

const LAST_WORDS: [&str; 11] = [
    "level=fatal",
    r#""level":"fatal""#,
    r#""level":"panic""#,
    "eaderelection lost",
    "panic:",
    "fatal error: ",
    "runtime/cgo: ",
    "Error: ",
    "\"command failed\"",
    "fatal: ",
    "FATAL",
];
/// A program may say its last words twice within this many lines, and more fully the first time.
const LINES_OF_LAST_WORDS: usize = 3;
const COMPLAINTS: [&str; 3] = ["rror", "ERROR", "ailed"];

/// An error that comes this often among the recent lines is not over.
const REPEATS: usize = 2;

/// The ways in which klog, logrus, zap and plain programs mark an error.
static ERROR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^[EF]\d{4} |level=(error|fatal)|"level":"(error|fatal|panic)"|\b(ERROR|FATAL)\b|^(?i:error|fatal|panic)\b| [CE] \| "#)
        .expect("a valid pattern")
});

/// How Kubernetes' components name the pod or the workload that a line is about.
static NAMES_A_WORKLOAD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\b(pod|podUID|job|replicaSet|daemonSet|statefulSet)=|[Ee]rror syncing|\b[Pp]ods? \\*""#)
        .expect("a valid pattern")
});

/// The line that tells most of a container's log, which is given latest first.
///
/// A known error counts if it is the last line. Before that it must read as a complaint, and in a container that runs
/// on it must also come again, or else the container has got past it.
pub fn of_container(log: impl Iterator<Item = String>, has_crashed: bool, signatures: &Signatures) -> Option<String> {
    let log: Vec<_> = log.filter(|line| !line.trim().is_empty()).take(LINES_SEARCHED).collect();
    let recent = &log[..log.len().min(RECENT_LINES_OF_A_CONTAINER)];
    let stands =
        |line: &str| line == log[0] || if has_crashed { is_a_complaint(line) } else { is_repeated(line, recent) };
    most_telling(log.iter().cloned(), recent.len(), has_crashed, |line| signatures.find(line).is_some() && stands(line))
}

/// The line that tells most of the log of a unit on the node `hostname`, which is given latest first.
///
/// A unit logs the troubles of every pod that it handles. Only its node's static pods, whose names end in the
/// node's, say anything of the node.
pub fn of_unit(
    log: impl Iterator<Item = String>,
    hostname: &str,
    has_crashed: bool,
    signatures: &Signatures,
) -> Option<String> {
    let static_pod = format!("-{hostname}");
    let is_of_the_node =
        |line: &String| !NAMES_A_WORKLOAD.is_match(line) || line.contains(&static_pod) || line.contains("level=fatal");
    let (of_systemd, own): (Vec<_>, Vec<_>) = log.take(5 * LINES_SEARCHED).partition(|line| is_from_systemd(line));
    let own = own.into_iter().filter(is_of_the_node);
    // The units of k3s and RKE2 run modprobe first, and go on if it fails, as it does in every container.
    let own = own.filter(|line| !line.starts_with("modprobe: "));
    // A webhook that fails open holds nothing up.
    let own = own.filter(|line| !line.contains("failing open"));
    let is_known = |line: &str| signatures.find(line).is_some_and(|known| !known.noisy);
    let telling = most_telling(own, LINES_SEARCHED, has_crashed, is_known);
    if !has_crashed || telling.as_deref().is_some_and(are_last_words) {
        return telling;
    }
    // Only systemd can speak for a program that dumped core or could not be started.
    let last_exit = of_systemd.into_iter().find(|line| line.contains("Main process exited"));
    last_exit.filter(|line| line.contains("code=dumped") || line.contains("status=203/EXEC")).or(telling)
}

/// The latest of the `recent` lines with a known signature. Of something that crashed, its last words come first, and
/// its last complaint or line will do.
fn most_telling(
    log: impl Iterator<Item = String>,
    recent: usize,
    has_crashed: bool,
    is_known: impl Fn(&str) -> bool,
) -> Option<String> {
    let lines: Vec<_> = log.filter(|line| !line.trim().is_empty()).take(LINES_SEARCHED).collect();
    let recent = || lines.iter().take(recent);
    let known = || recent().find(|line| is_known(line));
    if !has_crashed {
        return known().cloned();
    }
    let ending = || lines.iter().skip_while(|line| !are_last_words(line)).take(LINES_OF_LAST_WORDS);
    let last_words = ending().find(|line| are_last_words(line) && is_known(line)).or_else(|| ending().next());
    last_words.or_else(known).or_else(|| recent().find(|line| is_a_complaint(line))).or(lines.first()).cloned()
}

/// The error that a log, which is given latest first, ends in again and again. One with a known signature comes first.
pub fn kept_saying(log: impl Iterator<Item = String>, signatures: &Signatures) -> Option<String> {
    let recent: Vec<_> = log.take(RECENT_LINES_OF_A_CONTAINER).filter(|line| is_an_error(line)).collect();
    recent.iter().filter(|line| is_repeated(line, &recent)).min_by_key(|line| signatures.find(line).is_none()).cloned()
}

/// The lines of a command's output that may say why it failed.
pub fn errors_and_end(output: &str) -> String {
    let mut lines: Vec<_> = output.lines().collect();
    let last = lines.pop();
    lines.into_iter().filter(|line| is_an_error(line)).chain(last).collect::<Vec<_>>().join("\n")
}

fn is_repeated(line: &str, among: &[String]) -> bool {
    let form = gist(line);
    among.iter().filter(|other| gist(other) == form).count() >= REPEATS
}

fn is_a_complaint(line: &str) -> bool {
    COMPLAINTS.iter().any(|marker| line.contains(marker))
}

pub fn is_an_error(line: &str) -> bool {
    ERROR.is_match(line)
}

pub fn are_last_words(line: &str) -> bool {
    LAST_WORDS.iter().any(|marker| line.contains(marker))
}

fn is_from_systemd(text: &str) -> bool {
    text.contains(".service: ")
        || ["Starting ", "Started ", "Stopping ", "Stopped ", "Failed to start "]
            .iter()
            .any(|start| text.starts_with(start) && text.contains(".service"))
}
