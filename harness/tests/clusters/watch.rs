//! `hopcheck watch` and `cluster.kubeconfig`, on one cluster that they reach only as a user's would be reached.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::machines::{self, eventually};
use crate::support::{Run, docker, hopcheck, repository, scratch, succeed};

crate::tests!(
    a_watch_takes_no_default_kubeconfig_and_shows_no_credential,
    a_cluster_that_a_script_upgrades_and_breaks_is_judged_from_outside,
);

const FILES: &str = "harness/tests/clusters/watch";
const PROBES: [&str; 3] =
    ["--probes", "--busybox-image=hopcheck.local/busybox:1", "--python-image=hopcheck.local/python:1"];

fn a_watch_takes_no_default_kubeconfig_and_shows_no_credential() {
    let folder = scratch("watch-refusals");
    // The port is this test's own, and no request gets as far as it.
    let unused = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let plugin = json!({"command": "sh", "args": ["-c", "echo planted-3f9c1b7e; exit 7"], "apiVersion": "v1"});
    let kubeconfig = json!({
        "current-context": "a",
        "clusters": [{"name": "it", "cluster": {"server": format!("http://{}", unused.local_addr().unwrap())}}],
        "users": [{"name": "it", "user": {"exec": plugin}}],
        "contexts": (["a", "b"].map(|name| json!({"name": name, "context": {"cluster": "it", "user": "it"}}))),
    });
    fs::write(folder.join("two"), kubeconfig.to_string()).unwrap();
    fs::write(folder.join("typo"), kubeconfig.to_string().replace(r#""user":"it""#, r#""user":"its""#)).unwrap();
    fs::write(folder.join("broken"), "users:\n- name: it\n  user: {token: planted-3f9c1b7e\nclusters: [").unwrap();
    fs::write(folder.join("units.yaml"), "- unit: {state: active}\n").unwrap();
    for (arguments, code, told) in [
        ("", 2, "--kubeconfig <FILE>"),
        ("--kubeconfig two", 2, "it has several contexts, and hopcheck chooses none"),
        ("--kubeconfig two --context c", 2, "unknown context `c`"),
        ("--kubeconfig typo --context b", 2, "names the user its, which the file does not have"),
        ("--kubeconfig broken", 2, "this is not a valid kubeconfig"),
        (
            "--kubeconfig two --context b --checks units.yaml",
            2,
            "units.yaml:1:3: this `unit` reads the nodes' machines",
        ),
        ("--kubeconfig two --context b", 3, "the plugin sh ended with exit status: 7"),
    ] {
        let mut watch = hopcheck(&["watch"]);
        watch.args(arguments.split_whitespace()).args(["--", "touch", "ran"]);
        let output = watch.current_dir(&folder).env("KUBECONFIG", "two").output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.code() == Some(code) && printed.contains(told), "{arguments}: {printed}");
        assert!(!printed.contains("planted") && !folder.join("ran").exists(), "{arguments}: {printed}");
    }
    assert!(!Command::new("grep").args(["-rq", "planted"]).arg(folder.join("reports")).status().unwrap().success());
}

fn a_cluster_that_a_script_upgrades_and_breaks_is_judged_from_outside() {
    let cluster = Cluster::up();
    let parts: [fn(&Cluster); 9] = [
        the_hop_and_its_outage_are_reported,
        no_hop_and_a_failed_command_are_no_pass,
        probes_outlast_a_credential_and_go_after_ctrl_c,
        probes_go_after_a_kill,
        a_scenario_runs_through_the_api,
        a_listed_machine_is_read_and_left_as_it_was,
        what_the_script_breaks_fails_with_its_cause,
        only_the_probes_have_written,
        an_api_that_stays_down_is_a_failure,
    ];
    // A cluster is costly, so one part that fails does not hide the others.
    let failed = parts.iter().filter(|part| std::panic::catch_unwind(|| part(&cluster)).is_err()).count();
    assert_eq!(failed, 0);
}

fn the_hop_and_its_outage_are_reported(cluster: &Cluster) {
    let programs = cluster.folder.join("programs");
    succeed(hopcheck(&["pull", "scenarios/quickstart.yaml", "--into"]).arg(&programs));
    let mut watch = cluster.watch("reader", "hop", &["--checks", &format!("{FILES}/after-the-hop.yaml"), "--"]);
    watch.arg(format!("{FILES}/upgrade.sh")).arg(programs.join("kubernetes/v1.33.4")).arg(&cluster.folder);
    let run = cluster.finish("hop", watch.args([&cluster.address, &cluster.server, &cluster.agent]).spawn().unwrap());
    run.assert_passed();
    assert_told(&run, "the API server went from v1.32.3 to v1.33.4");
    assert_told(&run, "agent-1, server-1 went from v1.32.3 to v1.33.4");
    assert_told(&run, "already broken at the start:\n    the Pod default/long-broken-");
    assert_told(&run, "Secrets, and so Helm releases: the credential may not list them");
    assert_told(&run, "changes as they happened, for ");
    assert!(run.holds_anywhere("both nodes have the new programs"));
    assert!(!run.holds_anywhere(&fs::read_to_string(cluster.folder.join("reader.token")).unwrap()));

    let by_script: f64 = fs::read_to_string(cluster.folder.join("outage")).unwrap().trim().parse().unwrap();
    let by_hopcheck = run.cell(0)["outages"][0]["total"].as_f64().unwrap();
    eprintln!("the outage lasted {by_hopcheck}s, and {by_script}s by the script");
    assert!(by_script > 2.0 && (by_hopcheck - by_script).abs() <= 0.5);

    let stricter = cluster.checks("throughout: [api: {max-outage: 1s}]");
    let judged = hopcheck(&["judge"]).arg(&run.folder).arg(stricter).output().unwrap();
    assert_eq!(judged.status.code(), Some(1), "{judged:?}");
}

fn no_hop_and_a_failed_command_are_no_pass(cluster: &Cluster) {
    let checks = format!("--checks={}", cluster.checks("- nodes: {count: 2}").display());
    let idle = cluster.run("reader", "idle", &[&checks, "--", "true"]);
    assert_eq!((idle.code, idle.verdicts()), (Some(4), vec!["skipped"]));
    assert_told(&idle, "no hop was seen:\n    the API server stayed on v1.33.4");

    let token = cluster.folder.join("reader.token").display().to_string();
    let failed =
        cluster.run("reader", "failed", &[&checks, "--", "sh", "-c", "echo no quota for $(cat $0); exit 3", &token]);
    assert_eq!(
        (failed.code, &failed.cell(0)["cause"]),
        (Some(1), &"the command exited 3 no quota for [removed]".into())
    );

    let checks = format!("--checks={}", cluster.checks("- release: {name: app, state: deployed}").display());
    let blind = cluster.run("reader", "blind", &[&checks, "--", "false"]);
    assert_eq!(blind.code, Some(3));
    assert_told(&blind, "the check `release` cannot be judged: secrets is forbidden");
}

fn probes_outlast_a_credential_and_go_after_ctrl_c(cluster: &Cluster) {
    let checks = format!("--checks={FILES}/with-probes.yaml");
    let watch =
        cluster.watch("prober", "probes", &[&PROBES[..], &["--allow-no-hop", &checks]].concat()).spawn().unwrap();
    let history = cluster.folder.join("probes/cells/watch/history.jsonl");
    let has_recorded = |words: &str| fs::read_to_string(&history).is_ok_and(|history| history.contains(words));
    eventually("the watch begins", || has_recorded(r#""step-started""#));
    assert_eq!(cluster.own_namespaces(), 1);

    // An account that is made anew ends the tokens of the old one.
    let plugin_runs = || fs::read_to_string(cluster.folder.join("prober.token.runs")).unwrap().len();
    let before = plugin_runs();
    cluster.kubectl("delete serviceaccount prober --namespace=watchers");
    cluster.kubectl("create serviceaccount prober --namespace=watchers");
    eventually("the plugin is run again", || plugin_runs() > before);
    cluster.issue_token("prober");
    let before = plugin_runs();
    eventually("the new token is taken", || plugin_runs() > before);

    succeed(Command::new("kill").args(["-INT", &watch.id().to_string()]));
    let run = cluster.finish("probes", watch);
    run.assert_passed();
    assert_told(&run, "the API: no outage; unknown for ");
    assert_told(&run, "the Service default/web: no outage");
    assert!(run.folder.join("index.html").exists() && !run.printed.contains("that needs probes"));
    assert_eq!(cluster.own_namespaces(), 0);
}

fn probes_go_after_a_kill(cluster: &Cluster) {
    let mut watch = cluster.watch("prober", "killed", &PROBES).spawn().unwrap();
    eventually("the namespace is made", || cluster.own_namespaces() == 1);
    watch.kill().unwrap();
    watch.wait().unwrap();
    eventually("the namespace is removed", || cluster.own_namespaces() == 0);
}

fn a_scenario_runs_through_the_api(cluster: &Cluster) {
    let mut command = hopcheck(&["run", "--allow-local", &format!("{FILES}/steps.yaml")]);
    command.env("WATCHED_KUBECONFIG", cluster.folder.join("kubeconfig")).env("NO_PROXY", &cluster.address);
    Run::of(&mut command, "watch-steps").assert_passed();
}

fn a_listed_machine_is_read_and_left_as_it_was(cluster: &Cluster) {
    let mut sshd = Command::new(repository().join(FILES).join("start-sshd.sh"));
    succeed(sshd.args([&machines::image(), &cluster.agent]).arg(&cluster.folder));
    let login = json!({"user": "root", "key": "key", "known-hosts": "known_hosts", "accept-new-host-key": true});
    let hosts = json!({"defaults": login, "hosts": [address_of(&cluster.agent)]});
    fs::write(cluster.folder.join("hosts.json"), hosts.to_string()).unwrap();
    let hosts = format!("--hosts={}", cluster.folder.join("hosts.json").display());
    let on_agent = |script: &str| docker(&["exec", &cluster.agent, "sh", "-c", script]);
    on_agent("touch /run/before");

    let crash = "systemctl kill --signal=KILL kube-proxy";
    let checks = format!("--checks={FILES}/over-ssh.yaml");
    let flags = [&hosts, &checks, "--allow-no-hop", "--", "docker", "exec", &cluster.agent, "sh", "-c", crash];
    let run = cluster.run("reader", "hosts", &flags);
    run.assert_passed();
    assert_told(&run, "the units, logs and denials of server-1: that needs --hosts");
    assert_eq!(on_agent("find /etc /opt /root /tmp /usr /var/tmp -newer /run/before"), "");
    eventually("no helper is left", || on_agent("grep -ls 'python3.-IS.-[c]' /proc/[0-9]*/cmdline || true").is_empty());

    let checks = format!(
        "--checks={}",
        cluster.checks("expect: [logs: {unit: kubelet, absent: 'panic:'}]\nwithin: 1s").display()
    );
    assert_eq!(cluster.run("reader", "unlisted", &[&hosts, &checks, "--allow-no-hop", "--", "true"]).code, Some(3));
}

fn what_the_script_breaks_fails_with_its_cause(cluster: &Cluster) {
    let checks = format!("--checks={}", cluster.checks("within: 40s").display());
    let on_server = [&checks, "--", "docker", "exec", &cluster.server];
    let crash = json!({"spec": {"template": {"spec": {"containers": [
        {"name": "web", "command": ["sh", "-c", "echo 'fatal: the schema is too new'; exit 1"]},
    ]}}}});
    let patch = ["kubectl", "patch", "deployment/web", "--patch", &crash.to_string()];
    let run = cluster.run("reader", "crash", &[&on_server[..], &patch].concat());
    assert_eq!((run.code, run.verdicts()), (Some(1), vec!["failed"]));
    assert!(run.cell(0)["cause"].as_str().unwrap().ends_with("fatal: the schema is too new"), "{}", run.printed);
    cluster.kubectl("delete deployment web long-broken");

    // The Node is still Ready when this watch ends.
    let checks = format!("--checks={}", cluster.checks("within: 15s").display());
    let run = cluster.run(
        "reader",
        "kubelet",
        &[&checks, "--", "docker", "exec", &cluster.agent, "systemctl", "stop", "kubelet"],
    );
    assert_eq!(run.code, Some(1));
    assert_told(&run, "the kubelet of agent-1 has not renewed its Lease");
    docker(&["exec", &cluster.agent, "systemctl", "start", "kubelet"]);
}

fn only_the_probes_have_written(cluster: &Cluster) {
    let log = docker(&["exec", &cluster.server, "cat", "/var/log/api-audit.log"]);
    let requests: Vec<Value> = log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let of = |account: &str| {
        let name = format!("system:serviceaccount:watchers:{account}");
        let own = requests.iter().filter(|request| request["user"]["username"] == name);
        own.partition::<Vec<_>, _>(|request| ["get", "list", "watch"].iter().any(|verb| request["verb"] == *verb))
    };
    let (reads, writes) = of("reader");
    assert!(reads.len() > 100);
    assert_eq!(writes, Vec::<&Value>::new());

    let (_, writes) = of("prober");
    assert!(writes.len() > 10);
    for object in writes.iter().map(|request| &request["objectRef"]) {
        let namespace = &object[if object["resource"] == "namespaces" { "name" } else { "namespace" }];
        assert!(namespace.as_str().unwrap().starts_with("hopcheck-"), "{object}");
    }
}

fn an_api_that_stays_down_is_a_failure(cluster: &Cluster) {
    let checks = format!("--checks={}", cluster.checks("within: 3s").display());
    let stop = [&checks, "--", "docker", "exec", &cluster.server, "systemctl", "stop", "kube-apiserver"];
    let run = cluster.run("reader", "down", &stop);
    assert_eq!(run.code, Some(1));
    assert_told(&run, &format!("the API at https://{}:6443 does not answer: Connection refused", cluster.address));
}

fn address_of(container: &str) -> String {
    docker(&["inspect", "--format={{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}", container])
}

#[track_caller]
fn assert_told(run: &Run, words: &str) {
    assert!(run.printed.contains(words), "`{words}` is not in\n{}", run.printed);
}

/// A kept cluster, with a kubeconfig whose contexts are `admin` and the accounts `reader` and `prober`. It is removed
/// when this is dropped.
struct Cluster {
    id: String,
    folder: PathBuf,
    address: String,
    /// The containers of its two nodes.
    server: String,
    agent: String,
}

impl Cluster {
    fn up() -> Self {
        let up = Run::of(&mut hopcheck(&["up", &format!("{FILES}/cluster.yaml"), "--to=ready"]), "watch-up");
        let id = up.cell(0)["kept"].as_str().unwrap().to_owned();
        let container = |node: &str| docker(&["ps", "--quiet", &format!("--filter=name={id}-{node}")]);
        let (server, agent) = (container("server-1"), container("agent-1"));
        let cluster = Self { id, folder: scratch("watch"), address: address_of(&server), server, agent };
        up.assert_passed();
        cluster.write_kubeconfig();
        cluster
    }

    fn write_kubeconfig(&self) {
        let mut config: Value = serde_saphyr::from_str(&succeed(&mut hopcheck(&["kubeconfig", &self.id]))).unwrap();
        let plugin = repository().join(FILES).join("credential.sh");
        let mut users = vec![json!({"name": "admin", "user": config["users"][0]["user"]})];
        for account in ["reader", "prober"] {
            let version = "client.authentication.k8s.io/v1";
            let arguments = [self.issue_token(account)];
            let exec = json!({"apiVersion": version, "command": plugin, "args": arguments, "interactiveMode": "Never"});
            users.push(json!({"name": account, "user": {"exec": exec}}));
        }
        let cluster = config["clusters"][0]["name"].clone();
        let context =
            |user: &Value| json!({"name": user["name"], "context": {"cluster": cluster, "user": user["name"]}});
        config["contexts"] = users.iter().map(context).collect();
        config["current-context"] = "reader".into();
        config["users"] = users.into();
        fs::write(self.folder.join("kubeconfig"), config.to_string()).unwrap();
        let authority = docker(&["exec", &self.server, "cat", "/etc/kubernetes/pki/ca.crt"]);
        fs::write(self.folder.join("ca.crt"), authority + "\n").unwrap();
    }

    /// Returns the file that the account's plugin reads.
    fn issue_token(&self, account: &str) -> PathBuf {
        let file = self.folder.join(format!("{account}.token"));
        fs::write(&file, self.kubectl(&format!("create token {account} --namespace=watchers"))).unwrap();
        file
    }

    fn kubectl(&self, words: &str) -> String {
        succeed(Command::new("docker").args(["exec", &self.server, "kubectl"]).args(words.split(' ')))
    }

    fn own_namespaces(&self) -> usize {
        self.kubectl("get namespaces --output=name").matches("/hopcheck-").count()
    }

    fn checks(&self, text: &str) -> PathBuf {
        let file = self.folder.join("checks.yaml");
        fs::write(&file, text).unwrap();
        file
    }

    /// `name` is that of the run's folder.
    fn watch(&self, context: &str, name: &str, arguments: &[&str]) -> Command {
        let mut command = hopcheck(&["watch", "--context", context]);
        command.arg("--kubeconfig").arg(self.folder.join("kubeconfig")).arg("--out").arg(self.folder.join(name));
        command.args(arguments).env("NO_PROXY", &self.address).stdin(Stdio::null()).stdout(Stdio::piped());
        command
    }

    fn finish(&self, name: &str, watch: Child) -> Run {
        Run::read(watch.wait_with_output().unwrap(), self.folder.join(name))
    }

    fn run(&self, context: &str, name: &str, arguments: &[&str]) -> Run {
        self.finish(name, self.watch(context, name, arguments).spawn().unwrap())
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = hopcheck(&["down", &self.id]).status();
    }
}
