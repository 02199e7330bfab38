//! Each form that a denial takes, built around one made-up record.

use proptest::prelude::*;

use super::denial::Time;
use super::*;

const STAMP: &str = "audit(1700000000.007:55)";
const SOURCE: &str = "system_u:system_r:container_t:s0:c1,c2";
const TAIL: &str = "scontext=system_u:system_r:container_t:s0:c1,c2 tcontext=system_u:object_r:etc_t:s0 tclass=file";

fn body(fields: &str) -> String {
    format!("avc:  denied  {{ write }} for  {fields} {TAIL} permissive=0")
}

fn plain_body() -> String {
    body(r#"pid=71 comm="tee" name="a.conf" dev="sda2" ino=9"#)
}

fn raw() -> String {
    format!("type=AVC msg={STAMP}: {}", plain_body())
}

fn items(text: impl AsRef<[u8]>) -> Vec<LogItem> {
    let mut all = Vec::new();
    read(text.as_ref(), |item| all.push(item)).unwrap();
    all
}

fn denials(text: &str) -> Vec<Denial> {
    let denial = |item| if let LogItem::Denial(denial) = item { Some(*denial) } else { None };
    items(text).into_iter().filter_map(denial).collect()
}

#[track_caller]
fn only(text: &str) -> Denial {
    let mut all = denials(text);
    assert_eq!(all.len(), 1, "{text}");
    all.remove(0)
}

/// What every form of one record has in common.
fn essence(denial: Denial) -> Denial {
    Denial { time: None, serial: None, node: None, text: String::new(), ..denial }
}

#[test]
fn colours_change_nothing() {
    let of_grep = raw().replace("denied", "\x1b[01;31m\x1b[Kdenied\x1b[m\x1b[K");
    let of_tput = raw().replace("avc:", "\x1b[1mavc\x1b(B\x1b[m:");
    let with_link = raw().replace("a.conf", "\x1b]8;;file:///a\x1b\\a.conf\x1b]8;;\x07");
    let in_journal = serde_json::json!({"MESSAGE": of_grep.as_bytes()}).to_string();
    for text in [of_grep, of_tput, with_link, in_journal] {
        assert_eq!(only(&text), only(&raw()));
    }
}

#[test]
fn a_raw_record_yields_each_field() {
    let denial = only(&raw());
    assert_eq!((&denial.time, denial.serial, denial.pid), (&Some(Time::Epoch(1700000000.007)), Some(55), Some(71)));
    assert_eq!((&denial.source, denial.inode, denial.permissive), (&Context::parse(SOURCE), Some(9), Some(false)));
    assert_eq!(denial.to_string(), "container_t was denied { write } on file etc_t, name a.conf, command tee");
    assert_eq!(only(&raw().replace(".007", ".7")).time, denial.time);
    assert_eq!(only(&raw().replace(" permissive=0", "")).permissive, None);
}

#[test]
fn every_wrapping_of_a_record_reads_the_same() {
    let body = plain_body();
    let raw = raw();
    let journal = serde_json::json!({"_HOSTNAME": "n1", "_AUDIT_ID": "55", "MESSAGE": format!("AVC {body}")});
    let as_bytes = serde_json::json!({"_HOSTNAME": "n1", "MESSAGE": format!("AVC {body}").into_bytes()});
    for (text, node) in [
        (format!("----\r\ntime->Tue Nov 14 22:13:20 2023\r\n{raw}\r\n"), None),
        (format!("type=AVC msg=audit(14.11.2023 22:13:20.007:55) : {}", body.replace("\"tee\"", "tee")), None),
        (format!("[   5.100000] audit: type=1400 {STAMP}: {body}"), None),
        (format!("Nov  4 22:13:20 n1 kernel: {STAMP}: {body}"), Some("n1")),
        (format!("Nov 14 22:13:20 n1 audit[71]: AVC {body}"), Some("n1")),
        (format!("[   5.100000] n1 audit[71]: AVC {body}"), Some("n1")),
        (format!("Nov  4 22:13:20 relay audisp-syslog[3]: node=n1 {raw}"), Some("n1")),
        (format!("host=n1 {raw}"), Some("n1")),
        (journal.to_string(), Some("n1")),
        (as_bytes.to_string(), Some("n1")),
        (format!("$ grep 'avc:  denied' audit.log\n12:{raw}\nThat is all."), None),
        (format!("> `{raw}`"), None),
        (format!("{raw}\u{1d}UID=\"root\""), None),
        (format!("{raw}^]UID=\"root\""), None),
        (format!("{raw} UID=\"root\""), None),
        (raw.replace("avc: ", "avc: \u{2026}\n").replace(" scontext", " \\\n scontext"), None),
        (raw.replace(" pid", "\n> pid").replace(" permissive", "\n> permissive"), None),
    ] {
        let denial = only(&text);
        assert_eq!(denial.node.as_deref(), node, "{text}");
        assert_eq!(essence(denial), essence(only(&raw)), "{text}");
    }
}

#[test]
fn values_are_decoded_only_where_the_kernel_encoded_them() {
    let name = |stamp: &str, written: &str| {
        only(&format!("type=AVC msg={stamp}: {}", body(&format!("name={written} dev=sda2")))).name.unwrap()
    };
    let interpreted = "audit(11/14/23 22:13:20.007:55) ";
    assert_eq!(name(STAMP, "612062"), "a b");
    assert_eq!(name(STAMP, "\"612062\""), "612062");
    assert_eq!(name(STAMP, "4142"), "4142");
    assert_eq!(name(interpreted, "612062"), "612062");
    assert_eq!(name(interpreted, "a b=c (deleted)"), "a b=c (deleted)");
}

#[test]
fn the_records_of_an_event_inform_each_other_in_either_order() {
    let call = format!("type=SYSCALL msg={STAMP}: pid=71 exe=\"/bin/tee\" key=(null)");
    let title = format!("type=PROCTITLE msg={STAMP}: proctitle=746565002D61");
    for records in [[raw(), call.clone(), title.clone()], [title, call.clone(), raw()]] {
        for separator in ["\n", " "] {
            let denial = only(&records.join(separator));
            assert_eq!((denial.exe.as_deref(), &*denial.other["proctitle"]), (Some("/bin/tee"), "tee -a"));
        }
    }
    assert_eq!(only(&format!("node=a {}\nnode=b {call}", raw())).exe, None);
}

#[test]
fn a_programs_own_denial_is_not_about_the_program() {
    let inner =
        format!("avc:  denied  {{ send_msg }} for dest=:1.7 spid=80 {TAIL} : exe=\"/bin/bus\" (sauid=1, addr=?)");
    let denial = only(&format!("type=USER_AVC msg={STAMP}: user pid=1 subj=a:b:c msg='{inner}'"));
    assert_eq!((denial.kind, denial.pid, denial.exe), (Kind::User, Some(80), None));
}

#[test]
fn what_is_no_denial_is_told_apart() {
    let cut = only(&format!("{}>\nNov 14 22:13:21 n1 sshd[4]: hello", &raw()[..raw().find("tcontext").unwrap() + 12]));
    assert!(!cut.is_complete());
    let error = only(&format!(
        "type=SELINUX_ERR msg={STAMP}: op=security_bounded_transition oldcontext=a:b:c newcontext={SOURCE}"
    ));
    assert_eq!(error.rule(), "SELinux error in security_bounded_transition, from c to container_t");
    let error = only(&format!("type=SELINUX_ERR msg={STAMP}: op=setxattr invalid_context=\"a:b:c:s0\""));
    assert_eq!(error.rule(), "SELinux error in setxattr: a:b:c:s0 is not valid in this policy");
    let lost = "audit: audit_lost=3 audit_rate_limit=0";
    let apparmor = format!("type=AVC msg={STAMP}: apparmor=\"DENIED\" operation=\"open\"");
    for (text, expected) in [
        (raw().replace("denied", "granted"), Some(LogItem::Granted)),
        (format!("type=MAC_STATUS msg={STAMP}: enforcing=0 old_enforcing=1"), Some(LogItem::EnforcementOff)),
        (format!("type=MAC_STATUS msg={STAMP}: enforcing=1 old_enforcing=0"), None),
        (lost.into(), Some(LogItem::Lost(lost.into()))),
        (apparmor.clone(), Some(LogItem::AppArmor(apparmor))),
        ("setroubleshoot[9]: SELinux is preventing tee from write access".into(), Some(LogItem::Mention)),
        (format!("type=USER_SELINUX_ERR msg={STAMP}: pid=1 msg='avc:  netlink recvfrom: error 4'"), None),
        ("allow container_t etc_t:file write;".into(), None),
    ] {
        assert_eq!(items(&text), Vec::from_iter(expected), "{text}");
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn any_name_survives_the_kernels_encoding(name in "[^\0]{1,40}") {
        let is_quotable = name.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'"');
        let written = if is_quotable { format!("\"{name}\"") } else { name.bytes().map(|byte| format!("{byte:02X}")).collect() };
        let denial = only(&format!("type=AVC msg={STAMP}: {}", body(&format!("pid=1 name={written} ino=2"))));
        prop_assert!(denial.is_complete());
        prop_assert_eq!(denial.name, Some(name));
    }

    #[test]
    fn records_are_all_found_among_prose(pieces in prop::collection::vec(prop::option::of("[A-Za-z .,]{0,60}"), 0..30)) {
        let text: Vec<_> = pieces.iter().map(|piece| piece.clone().unwrap_or_else(raw)).collect();
        let expected = vec![only(&raw()); pieces.iter().filter(|piece| piece.is_none()).count()];
        prop_assert_eq!(denials(&text.join("\n")), expected);
    }

    #[test]
    fn a_record_may_wrap_at_any_one_space(index in any::<prop::sample::Index>()) {
        let mut text = raw();
        let spaces: Vec<_> = text.match_indices(' ').map(|(at, _)| at).filter(|at| *at > text.find(STAMP).unwrap()).collect();
        text.insert(*index.get(&spaces), '\n');
        prop_assert_eq!(essence(only(&text)), essence(only(&raw())));
    }

    #[test]
    fn a_record_that_is_cut_before_its_class_is_never_complete(length in 0..raw().find("tclass=").unwrap() + 8) {
        prop_assert!(denials(&raw()[..length]).iter().all(|denial| !denial.is_complete()));
    }
}

#[test]
fn no_break_spaces_and_bare_carriage_returns_hide_nothing() {
    assert_eq!(only(&raw().replace(' ', "\u{a0}")), only(&raw()));
    assert_eq!(denials(&[plain_body(), body("pid=72")].join("\r")).len(), 2);
}
