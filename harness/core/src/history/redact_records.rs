//! Which parts of each record are cleaned of secrets, and the stricter cleaning of commands and generated files.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::redact::{OpenKey, has_printed_secret, is_secret_flag, marker};
use super::{
    Changes, Command, Ending, EtcdAnswer, Failure, HttpReply, HttpRequest, Lines, Record, Redactor, Source, Statement,
    Stop, Subject, kinds,
};

/// How much of a command's output is recorded: the end, where errors are.
const MOST_OUTPUT: usize = 64 << 10;
/// The same for a command that keeps all of it. Output of 4 MiB has been cut already, perhaps through a secret, so
/// this is less.
const MOST_WHOLE_OUTPUT: usize = (4 << 20) - MOST_OUTPUT;

/// A command that names one of these may print a secret with nothing around it to know it by.
static READS_SECRETS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\bsecrets?\b|token\b|passw|shadow\b|\.key\b|/cred\b").expect("a valid pattern"));

/// Whether a file of this path, or a command of these words, may give a secret with nothing around it to know it by.
pub fn may_give_secrets(words: &str) -> bool {
    READS_SECRETS.is_match(words)
}

impl Redactor {
    /// It first learns what the output shows to be secret, since the failure of a step may quote any part of that.
    pub fn clean_command(&self, command: &mut Command) {
        let may_print_secrets = command.arguments.iter().any(|argument| may_give_secrets(argument));
        if let Ending::Exited { output, .. } = &command.ending {
            self.learn_from_output(output, may_print_secrets, &mut OpenKey::default());
        }
        self.clean_in_place(&mut command.name);
        self.clean_arguments(&mut command.arguments);
        let most_output = if command.keeps_all_output { MOST_WHOLE_OUTPUT } else { MOST_OUTPUT };
        self.clean_ending(&mut command.ending, may_print_secrets, most_output);
    }

    pub fn clean_arguments(&self, arguments: &mut [String]) {
        let mut follows_secret_flag = false;
        for argument in arguments {
            let is_secret = std::mem::replace(&mut follows_secret_flag, is_secret_flag(argument));
            *argument = if is_secret { marker::PLAIN.into() } else { self.clean_strictly(argument) };
        }
    }

    fn clean_ending(&self, ending: &mut Ending, may_print_secrets: bool, most_output: usize) {
        match ending {
            Ending::Exited { output, .. } if output.is_empty() => {}
            Ending::Exited { output, .. } if may_print_secrets || has_printed_secret(output) => {
                *output = format!("{}, since it may hold a secret", marker::PLAIN);
            }
            Ending::Exited { output, .. } => {
                // It is cut only once it is clean, since half a secret would not be recognised.
                *output = self.clean_strictly(output);
                let start = output.ceil_char_boundary(output.len().saturating_sub(most_output));
                if start > 0 {
                    output.replace_range(..start, &format!("[the first {start} bytes are left out]\n"));
                }
            }
            Ending::NotRun { why } => self.clean_in_place(why),
            Ending::Abandoned => {}
        }
    }

    /// Cleans text that was read from `origin` for a check to judge, as strictly as a command's output.
    fn clean_reading(&self, text: &mut String, origin: &str) {
        let may_be_secret = may_give_secrets(origin);
        self.learn_from_output(text, may_be_secret, &mut OpenKey::default());
        let is_withheld = !text.is_empty() && (may_be_secret || has_printed_secret(text));
        *text = if is_withheld { marker::PLAIN.into() } else { self.clean_strictly(text) };
    }

    /// Its path gets the markers that it has in the stored scenario, so that a replay finds the answers to it.
    fn clean_request(&self, request: &mut Arc<HttpRequest>) {
        if let Cow::Owned(path) = self.clean_lines(&request.path) {
            Arc::make_mut(request).path = path;
        }
    }

    fn clean_failure(&self, failure: &mut Failure) {
        for statement in &mut failure.statements {
            match statement {
                Statement::Seen(text) | Statement::Expected(text) => self.clean_in_place(text),
                Statement::Mismatch { expected, seen } => self.clean_each([expected, seen]),
            }
        }
        if let Some(command) = &mut failure.command {
            // The statements quote what matters of its output, and the record of the command has the rest.
            if let Ending::Exited { output, .. } = &mut command.ending {
                output.clear();
            }
            self.clean_ending(&mut command.ending, false, MOST_OUTPUT);
        }
    }

    fn clean_stop(&self, stop: &mut Stop) {
        match stop {
            Stop::Failed(failure) | Stop::Broken(failure) => self.clean_failure(failure),
            Stop::Skipped(why) => self.clean_in_place(why),
        }
    }

    fn clean_each<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) {
        texts.into_iter().for_each(|text| self.clean_in_place(text));
    }

    /// Every kind of record is named here, so that a new one cannot be forgotten.
    pub fn clean_record(&self, mut record: Record) -> Record {
        match &mut record {
            Record::Object { kind, object } | Record::Deleted { kind, object } => {
                if let Some(clean) = self.clean_object(object, kind == kinds::EVENT) {
                    *object = clean.into();
                }
            }
            Record::Lines(lines) => {
                if let Cow::Owned(clean) = self.clean_lines(&lines.text()) {
                    *lines = Lines::new(lines.node.clone(), lines.source.clone(), clean);
                }
            }
            Record::Denial(seen) => {
                let denial = &mut Arc::make_mut(seen).denial;
                self.clean_each(denial.name.iter_mut().chain(&mut denial.path).chain(denial.other.values_mut()));
                self.clean_in_place(&mut denial.text);
            }
            Record::Command(command) => self.clean_command(Arc::make_mut(command)),
            Record::Upload(upload) => {
                let upload = Arc::make_mut(upload);
                self.clean_each(&mut upload.error);
                for config in upload.files.iter_mut().filter_map(|file| file.config.as_mut()) {
                    *config = self.clean_strictly(config);
                }
            }
            Record::StepActed(acted) => {
                let acted = Arc::make_mut(acted);
                let stops = [&mut acted.preparation, &mut acted.action, &mut acted.faults];
                stops.into_iter().flatten().for_each(|stop| self.clean_stop(stop));
            }
            Record::StepEnded { error, failure, .. } => {
                self.clean_each(error);
                failure.iter_mut().for_each(|failure| self.clean_failure(Arc::make_mut(failure)));
            }
            Record::Failed(failed) => {
                let failed = Arc::make_mut(failed);
                self.clean_each([&mut failed.step, &mut failed.message]);
                if let Some(diagnosis) = &mut failed.diagnosis {
                    self.clean_each(diagnosis.chain.iter_mut().map(|link| &mut link.evidence));
                    self.clean_each([&mut diagnosis.cause].into_iter().chain(&mut diagnosis.fix));
                }
                self.clean_each(failed.changes.iter_mut().flat_map(Changes::texts));
            }
            Record::Checked(checked) => {
                self.clean_each(Arc::make_mut(checked).checks.iter_mut().map(|check| &mut check.seen))
            }
            Record::Inquiry(inquiry) => {
                let inquiry = Arc::make_mut(inquiry);
                for object in inquiry.objects.values_mut().flatten() {
                    if let Some(clean) = self.clean_object(object, false) {
                        *object = clean;
                    }
                }
                self.clean_each(inquiry.nodes.values_mut().flat_map(|node| &mut node.dropping));
            }
            Record::Ended { stop, .. } => stop.iter_mut().for_each(|stop| self.clean_stop(Arc::make_mut(stop))),
            Record::Concluded { message, .. } => self.clean_each(message),
            Record::PhaseStarted { title: text, .. } | Record::Warning(text) | Record::NodeLost { why: text, .. } => {
                self.clean_in_place(text)
            }
            Record::External(fact) => self.clean_each(Arc::make_mut(fact).texts()),
            Record::Checkup(checkup) => self.clean_each(Arc::make_mut(checkup).texts()),
            Record::Examined { subject: Subject::Text(path), found, .. } => {
                let texts = found.iter_mut().flatten().filter_map(|facts| facts.get_mut(Subject::TEXT));
                texts.for_each(|text| self.clean_reading(text, path));
            }
            Record::Bound { text, is_secret: true, .. } => *text = marker::PLAIN.into(),
            Record::Bound { text, .. } => self.clean_reading(text, ""),
            Record::Http { request, result } => {
                let origin = request.path.clone();
                self.clean_request(request);
                for exchange in Arc::make_mut(result).exchanges_mut() {
                    match &mut exchange.reply {
                        HttpReply::Answered { body, .. } => self.clean_reading(body, &origin),
                        HttpReply::Failed(why) => self.clean_in_place(why),
                        HttpReply::Unasked => {}
                    }
                }
            }
            Record::CaughtUp { sources, .. } => {
                for source in sources {
                    if let Source::Http(request) = source {
                        self.clean_request(request);
                    }
                }
            }
            Record::Access { answer, .. } => self.clean_each(&mut answer.reason),
            Record::Etcd { answer: EtcdAnswer::Silent(why), .. } => self.clean_in_place(why),
            // `Cell::stored` has cleaned the scenario.
            Record::Header(_) => {}
            // These hold only names, numbers and states.
            Record::PhaseEnded { .. }
            | Record::Inputs(_)
            | Record::Changed(_)
            | Record::NextHop {}
            | Record::Tick {}
            | Record::Resolved { .. }
            | Record::StepStarted { .. }
            | Record::NodeAdded { .. }
            | Record::NodeRemoved { .. }
            | Record::NodeFound { .. }
            | Record::Selinux { .. }
            | Record::Audit { .. }
            | Record::Examined { .. }
            | Record::Sight { .. }
            | Record::LogOpened { .. }
            | Record::Unit { .. }
            | Record::UnitRestarted { .. }
            | Record::Components { .. }
            | Record::Installed { .. }
            | Record::Fault { .. }
            | Record::Probed { .. }
            | Record::Measured { .. }
            | Record::Written { .. }
            | Record::WritesLost(_)
            | Record::Canary { .. }
            | Record::Etcd { .. }
            | Record::Schema { .. } => {}
        }
        record
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strict_cleaning_removes_values_by_their_names() {
        for (text, clean) in [
            ("--set=adminPassword=pin,replicas=2", "--set=adminPassword=[removed],replicas=2"),
            ("token: abc\nserver: https://a:6443", "token: [removed]\nserver: https://a:6443"),
            (r#"password = "two \" words""#, "password = [removed]"),
            (r#"{\"password\": \"pin\"}"#, r#"{\"password\": [removed]}"#),
            ("login --password pin now", "login --password [removed] now"),
            ("etcd-s3-access-key: pin", "etcd-s3-access-key: [removed]"),
            ("create secret generic a --from-literal=k=pin", "create secret generic a --from-literal=k=[removed]"),
            ("--set=existingSecret=db,tls.secretName=web", "--set=existingSecret=db,tls.secretName=web"),
            ("--token-auth-file=/etc/tokens.csv", "--token-auth-file=/etc/tokens.csv"),
            ("kernel.keys.root_maxkeys = 9", "kernel.keys.root_maxkeys = 9"),
            ("secrets is forbidden", "secrets is forbidden"),
        ] {
            assert_eq!(Redactor::default().clean_strictly(text), clean);
        }
    }

    #[test]
    fn output_that_may_be_a_bare_secret_is_not_recorded() {
        let output_of = |line: &str, output: &str| {
            let ending = Ending::Exited { code: 0, output: output.into() };
            let arguments = vec![line.into()];
            let mut command = Command { ending, ..Command::new("a".into(), "sh".into(), arguments) };
            Redactor::default().clean_command(&mut command);
            command.to_string()
        };
        assert!(!output_of("kubectl get secret a -o jsonpath={.data.pin}", "cGlu").contains("cGlu"));
        assert!(!output_of("helm get manifest a", "kind: Secret\ndata: {pin: cGlu}").contains("cGlu"));
        assert!(output_of("kubectl get pods", "web-1").ends_with("exit 0 in 0.000s\nweb-1"));
        assert!(output_of("yes", &"é\n".repeat(MOST_OUTPUT)).len() < MOST_OUTPUT + 100);
    }
}
