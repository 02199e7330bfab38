//! Evidence that is over or is about something else gives no cause, and a state that can heal ends no wait.

use serde_json::{Value, json};

use super::*;
use crate::testing::Story;

const NO_NODE: &str = "0/1 nodes are available: 1 node(s) didn't match Pod's node affinity/selector";
const OTHER_POD: &str = r#"E0101 pod_workers.go:1301] "Error syncing pod" err="ErrImageNeverPull" pod="default/other""#;

fn built_in() -> Signatures {
    Signatures::with_files([""; 0]).unwrap()
}

/// The cause that is given when this check fails, or nothing.
fn cause(story: &Story, check: &str) -> String {
    let answer = story.answer(check);
    assert!(!answer.is_met(), "{check}");
    let failure = Failure::of([Statement::Mismatch { expected: check.into(), seen: answer.seen }]);
    let diagnosis = diagnose(&story.state, &failure.suspecting(answer.suspects), &built_in());
    diagnosis.map_or(String::new(), |diagnosis| diagnosis.signature.unwrap_or(diagnosis.cause))
}

fn is_hopeless(story: &Story, object: &Value) -> bool {
    are_hopeless(&story.state, &[Suspect::object(object)], &built_in())
}

fn not_ready(name: &str) -> Value {
    let mut pod = Story::pod(name, name);
    pod["status"]["conditions"] = json!([]);
    pod
}

fn crashed(name: &str) -> Value {
    let mut pod = not_ready(name);
    pod["status"]["phase"] = "Failed".into();
    pod["status"]["containerStatuses"][0]["state"] = json!({"terminated": {"exitCode": 1, "reason": "Error"}});
    pod
}

fn owned(mut object: Value, kind: &str, uid: &str) -> Value {
    object["metadata"]["ownerReferences"] = json!([{"kind": kind, "uid": uid}]);
    object
}

fn job(condition: &str) -> Value {
    let metadata = json!({"name": "job", "namespace": "default", "uid": "job"});
    json!({"kind": "Job", "metadata": metadata, "status": {"conditions": [{"type": condition, "status": "True"}]}})
}

#[test]
fn a_pod_that_has_run_is_not_explained_by_what_held_it_back() {
    let mut waiting = not_ready("late");
    waiting["spec"] = json!({});
    let mut story = Story::new();
    story.object(&waiting).event(&waiting, "Warning", "FailedScheduling", NO_NODE);
    assert_eq!(cause(&story, "pods: {state: succeeded}"), "unschedulable");

    let pod = crashed("late");
    story.event(&pod, "Warning", "Failed", "ErrImagePull").event(&pod, "Normal", "Started", "Started container");
    story.object(&pod).pod_logs(&pod, "main", "retrying after ErrImagePull\nfatal: licence file is missing");
    assert_eq!(cause(&story, "pods: {state: succeeded}"), "Log of default/late/main: fatal: licence file is missing");
}

#[test]
fn a_job_is_explained_by_its_latest_pod_that_tells_why() {
    let [first, second, starting] = [crashed("b"), crashed("c"), not_ready("a")].map(|pod| owned(pod, "Job", "job"));
    let mut story = Story::new();
    story.object(&job("")).object(&first).event(&first, "Warning", "FailedScheduling", NO_NODE);
    story.pod_logs(&first, "main", "failed calling webhook: connection refused");
    story.object(&second).pod_logs(&second, "main", "no such release").object(&starting);
    assert_eq!(cause(&story, "jobs: {state: complete}"), "Log of default/c/main: no such release");
}

#[test]
fn a_pod_is_not_explained_by_the_log_of_a_namesake_or_by_what_it_got_past() {
    let (earlier, pod) = (Story::pod("db", "earlier"), not_ready("db"));
    let complaint = "failed calling webhook: connection refused";
    let mut story = Story::new();
    story.object(&earlier).pod_logs(&earlier, "main", complaint).object(&pod);
    assert!(cause(&story, "pods: {state: ready}").contains("not ready"));
    story.pod_logs(&pod, "main", complaint);
    assert_eq!(cause(&story, "pods: {state: ready}"), "webhook-unreachable");
    story.pod_logs(&pod, "main", &"serving\n".repeat(30));
    assert!(cause(&story, "pods: {state: ready}").contains("not ready"));
}

#[test]
fn a_restart_explains_a_ready_pod_only_while_it_is_recent() {
    let mut pod = Story::pod("web", "web");
    pod["status"]["containerStatuses"][0]["restartCount"] = 1.into();
    pod["status"]["containerStatuses"][0]["lastState"] = json!({"terminated": {"exitCode": 137}});
    let mut story = Story::new();
    story.event(&pod, "Normal", "Killing", "Container main definition changed, will be restarted");
    story.event(&pod, "Normal", "Started", "Started container").object(&pod).step("second");
    assert_eq!(cause(&story, "pods: {restarts: 0}"), "container-definition-changed");
    assert_eq!(cause(story.wait(600.0), "pods: {state: succeeded}"), "");
}

#[test]
fn a_check_is_not_explained_by_its_own_words_or_by_a_line_that_it_quotes() {
    let mut story = Story::new();
    story.object(&Story::pod("pg", "pg")).unit_logs("server-1", "kubelet", OTHER_POD);
    assert_eq!(cause(&story, "pods: {name: pg, waiting: ImagePullBackOff}"), "");
    assert_eq!(cause(&story, "logs: {unit: kubelt, absent: leaderelection lost}"), "");
    assert_eq!(cause(&story, "logs: {unit: kubelet, message: started}"), "");
}

#[test]
fn a_node_is_not_explained_by_a_pod_that_it_handles_or_by_noise_while_it_is_well() {
    let mut story = Story::new();
    story.unit_logs("server-1", "kubelet", "x509: certificate has expired or is not yet valid");
    story.unit_logs("server-1", "kubelet", OTHER_POD);
    assert_eq!(cause(&story, "nodes: {version: 1.34.3}"), "");
    story.node("server-1", false);
    assert_eq!(cause(&story, "nodes: {state: ready}"), "certificate-expired");
    story.unit_logs("server-1", "kubelet", &OTHER_POD.replace("default/other", "kube-system/etcd-server-1"));
    assert_eq!(cause(&story, "nodes: {state: ready}"), "unusable-image");
}

#[test]
fn a_crashing_unit_explains_only_a_pod_that_needs_it() {
    let mut story = Story::new();
    story.object(&crashed("late")).pod_logs(&crashed("late"), "main", "no licence").object(&not_ready("slow"));
    story.restarts("agent-1", "kube-proxy", 3).unit_logs("agent-1", "kube-proxy", "Error: unknown flag: --x");
    assert_eq!(cause(&story, "pods: {name: late, state: succeeded}"), "Log of default/late/main: no licence");
    assert_eq!(cause(&story, "pods: {name: slow, state: ready}"), "Pod default/slow: is Running and not ready.");
    story.restarts("server-1", "kubelet", 3).unit_logs("server-1", "kubelet", "Error: unknown flag: --x");
    assert_eq!(cause(&story, "pods: {name: slow, state: ready}"), "setting-removed");
}

#[test]
fn a_failed_pod_is_hopeless_only_if_nothing_will_replace_it() {
    let [bare, of_job, of_set] =
        [crashed("a"), owned(crashed("b"), "Job", "job"), owned(crashed("c"), "ReplicaSet", "set")];
    let mut story = Story::new();
    story.object(&job("")).object(&bare).object(&of_job).object(&of_set);
    let standing = |story: &Story| [&bare, &of_set, &of_job, &job("")].map(|object| is_hopeless(story, object));
    assert_eq!(standing(&story), [true, false, false, false]);
    assert_eq!(standing(story.object(&job("Failed"))), [true, false, true, true]);
    assert_eq!(standing(story.object(&owned(job("Failed"), "CronJob", "cron"))), [true, false, false, false]);
}

#[test]
fn a_refusal_is_hopeless_only_until_a_pod_is_admitted() {
    let mut story = Story::new();
    story.object(&job("")).event(&job(""), "Warning", "FailedCreate", "violates PodSecurity");
    assert!(is_hopeless(&story, &job("")));
    story.event(&job(""), "Normal", "SuccessfulCreate", "Created pod");
    assert!(!is_hopeless(&story, &job("")));
}

#[test]
fn a_starting_pod_is_hopeless_only_under_a_crashing_unit_that_it_needs() {
    let pod = not_ready("slow");
    let mut story = Story::new();
    assert!(!is_hopeless(story.object(&pod).restarts("server-1", "kube-proxy", 3), &pod));
    assert!(is_hopeless(story.restarts("server-1", "kubelet", 3), &pod));
}

#[test]
fn a_unit_that_came_back_is_explained_only_by_its_last_words() {
    let mut story = Story::new();
    story.unit_logs("agent-1", "kube-proxy", "Error cleaning up nftables rules").restarts("agent-1", "kube-proxy", 1);
    assert!(cause(&story, "unit: {restarts: 0}").starts_with("Unit kube-proxy on agent-1"));
    story.unit_logs("agent-1", "kube-proxy", "panic: nil map");
    assert!(cause(&story, "unit: {restarts: 0}").ends_with("panic: nil map"));
}

#[test]
fn a_container_that_the_kubelet_ended_is_explained_by_its_probe() {
    let pod = crashed("web");
    let mut story = Story::new();
    story.object(&pod).event(&pod, "Normal", "Killing", "Container main failed liveness probe, will be restarted");
    assert_eq!(cause(&story, "pods: {state: ready}"), "killed-by-probe");
}

#[test]
fn a_failed_modprobe_before_a_unit_starts_is_not_why_it_crashed() {
    let log = "modprobe: FATAL: Module overlay not found\nfailed to open the database";
    let mut story = Story::new();
    story
        .restarts("server-1", "kubelet", 5)
        .unit_logs("server-1", "kubelet", log)
        .unit("server-1", "kubelet", "failed");
    assert_eq!(cause(&story, "unit: {state: active}"), "Log of kubelet on server-1: failed to open the database");
}

#[test]
fn a_unit_that_dies_without_last_words_is_explained_by_how_it_ended() {
    let cause_after = |said: &str, ending: &str| {
        let log = format!("{said}\nkubelet.service: Main process exited, {ending}");
        let mut story = Story::new();
        story.restarts("server-1", "kubelet", 5).unit_logs("server-1", "kubelet", &log);
        cause(story.unit("server-1", "kubelet", "failed"), "unit: {state: active}")
    };
    assert!(cause_after("", "code=dumped, status=5/TRAP").ends_with("status=5/TRAP"));
    assert!(cause_after("", "code=exited, status=203/EXEC").ends_with("status=203/EXEC"));
    assert!(cause_after("failed to read a cache", "code=dumped, status=4/ILL").ends_with("status=4/ILL"));
    assert!(cause_after("fatal error: bad map", "code=dumped, status=6/ABRT").ends_with("fatal error: bad map"));
    assert!(cause_after("failed to open it", "code=exited, status=1/FAILURE").ends_with("failed to open it"));
}

#[test]
fn ill_health_explains_a_check_of_health_and_no_other() {
    let mut story = Story::new();
    story.object(&crashed("web")).pod_logs(&crashed("web"), "main", "fatal: bad licence");
    for check in ["pods: {state: ready}", "object: {kind: pod, fields: {status.phase: Running}}"] {
        assert_eq!(cause(&story, check), "Log of default/web/main: fatal: bad licence");
    }
    for check in [
        "pods: {image: nginx}",
        "pods: {state: failed, image: nginx}",
        "object: {kind: pod, fields: {spec.nodeName: b}}",
    ] {
        assert_eq!(cause(&story, check), "", "{check}");
    }
}

#[test]
fn an_error_that_is_only_quoted_is_no_cause() {
    const FULL: &str = "no space left on device";
    let mut pod = Story::pod("web", "web");
    pod["metadata"]["labels"] = json!({"note": FULL});
    let mut story = Story::new();
    assert_eq!(cause(story.object(&pod), "object: {kind: pod, fields: {metadata.labels.note: x}}"), "");

    let of_command = |code, output: &str| {
        let ending = Ending::Exited { code, output: output.into() };
        let command = crate::history::CommandError { name: "exec".into(), place: "server-1".into(), ending };
        let failure = Failure { command: Some(command.into()), ..Failure::new(format!("it failed\n{output}")) };
        diagnose(&story.state, &failure, &built_in()).and_then(|diagnosis| diagnosis.signature)
    };
    let of_tests = format!("ok 1 handles {FULL}\nnot ok 2 adds up");
    assert_eq!([of_command(0, FULL), of_command(1, &of_tests)], [None, None]);
    assert_eq!(of_command(1, &format!("Error: {FULL}\nsee the log")).as_deref(), Some("disk-full"));
    story.object(&crashed("tests")).pod_logs(&crashed("tests"), "main", &of_tests);
    assert_eq!(cause(&story, "pods: {name: tests, state: succeeded}"), "Log of default/tests/main: not ok 2 adds up");
}

#[test]
fn a_pod_is_not_explained_by_a_ready_sidecar_or_by_what_it_said_once() {
    let mut pod = not_ready("web");
    let sidecar = json!({"name": "side", "ready": true, "restartCount": 0, "state": {"running": {}}});
    pod["status"]["containerStatuses"].as_array_mut().unwrap().push(sidecar);
    let mut story = Story::new();
    story.object(&pod).event(&pod, "Warning", "Unhealthy", "Readiness probe failed: connection refused");
    story.pod_logs(&pod, "side", &["x509: certificate signed by unknown authority"; 3].join("\n"));
    story.pod_logs(&pod, "main", "warn: no space left on device, so the cache is off\nserving");
    assert_eq!(cause(&story, "pods: {state: ready}"), "readiness-probe-fails");
}

#[test]
fn a_go_program_that_aborts_is_explained_by_the_head_of_its_dump() {
    let head = "runtime/cgo: pthread_create failed: Operation not permitted";
    let dump = format!("{head}\nSIGABRT: abort\n{}gs     0x0", "goroutine 0 [idle]:\n".repeat(50));
    let mut story = Story::new();
    story.object(&crashed("go")).pod_logs(&crashed("go"), "main", &dump);
    assert_eq!(cause(&story, "pods: {state: ready}"), format!("Log of default/go/main: {head}"));
}

#[test]
fn the_last_line_of_a_container_is_no_cause_if_something_else_ended_it() {
    let cause_after = |code: u8, reason: &str| {
        let mut pod = Story::pod("web", "web");
        let container = &mut pod["status"]["containerStatuses"][0];
        container["restartCount"] = 1.into();
        container["lastState"] = json!({"terminated": {"exitCode": code, "reason": reason}});
        let mut story = Story::new();
        story.object(&pod).pod_logs(&pod, "main", "serving");
        cause(&story, "pods: {restarts: 0}")
    };
    assert!(cause_after(1, "Error").ends_with("serving"));
    for (code, reason) in [(255, "Unknown"), (137, "Error"), (143, "Error")] {
        let cause = cause_after(code, reason);
        assert!(!cause.is_empty() && !cause.contains("serving"), "{code}: {cause}");
    }
}
