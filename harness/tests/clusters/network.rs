//! Open networks, against an outside world made of the test's own containers.

use std::process::Command;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::support::{Run, docker, hopcheck, node_image, scratch, succeed};

crate::tests!(open_nodes_reach_dns_registries_and_a_shared_mirror, charts_are_pulled_from_repositories_and_registries);

const NAME: &str = "hopcheck-test-outside";
/// The host's address on a network of the test's own, outside every cell's subnet.
const OUTSIDE: &str = "10.214.0.1";
const REGISTRY_IMAGE: &str = "hopcheck-test-registry:1";
const PASSWORD: &str = "registry-password-5d1e";
/// Docker pushes without TLS to loopback only.
const PUSH_TO: &str = "127.0.0.1:5901";

/// Two registries over one store, of which one wants TLS and a password; a web server; and a name server.
const SERVE: &str = r#"
outside=$1 password=$2 push_to=$3
python3 -W ignore -c 'import crypt, sys; print("tester:" + crypt.crypt(sys.argv[1], crypt.METHOD_BLOWFISH))' "$password" >/htpasswd
dnsmasq --no-resolv --no-hosts --bind-interfaces --listen-address="$outside" --address="/private.example.test/$outside"
python3 -m http.server --bind "$outside" --directory /files 5080 &
REGISTRY_HTTP_ADDR=$outside:5443 REGISTRY_HTTP_TLS_CERTIFICATE=/files/tls.crt REGISTRY_HTTP_TLS_KEY=/files/tls.key \
    REGISTRY_AUTH=htpasswd REGISTRY_AUTH_HTPASSWD_REALM=test REGISTRY_AUTH_HTPASSWD_PATH=/htpasswd docker-registry serve /registry.yaml &
REGISTRY_HTTP_ADDR=$outside:5001 docker-registry serve /registry.yaml &
REGISTRY_HTTP_ADDR=$push_to exec docker-registry serve /registry.yaml"#;

const INSTALL_REGISTRY: &str = "apt-get update && apt-get install --yes --no-install-recommends docker-registry
echo '{version: 0.1, storage: {filesystem: {rootdirectory: /store}}, http: {addr: \":5000\"}}' >/registry.yaml";

struct Outside {
    files: std::path::PathBuf,
}

impl Outside {
    fn start(fill: impl FnOnce(&std::path::Path)) -> Self {
        Self::remove();
        if docker(&["images", "--quiet", REGISTRY_IMAGE]).is_empty() {
            docker(&["run", "--name", NAME, "--network", "host", &node_image(), "sh", "-ec", INSTALL_REGISTRY]);
            docker(&[
                "commit",
                "--change",
                r#"CMD ["docker-registry", "serve", "/registry.yaml"]"#,
                NAME,
                REGISTRY_IMAGE,
            ]);
            docker(&["rm", NAME]);
        }
        let outside = Self { files: scratch("outside") };
        outside.write_certificates();
        fill(&outside.files);
        docker(&["network", "create", "--subnet", "10.214.0.0/24", "--gateway", OUTSIDE, NAME]);
        docker(&[
            "create",
            "--name",
            NAME,
            "--network",
            "host",
            REGISTRY_IMAGE,
            "sh",
            "-ec",
            SERVE,
            "serve",
            OUTSIDE,
            PASSWORD,
            PUSH_TO,
        ]);
        docker(&["cp", &outside.files.display().to_string(), &format!("{NAME}:/files")]);
        docker(&["start", NAME]);
        for address in [PUSH_TO, &format!("{OUTSIDE}:5080")] {
            docker(&["exec", NAME, "curl", "--silent", "--retry", "10", "--retry-all-errors", address]);
        }
        outside
    }

    fn write_certificates(&self) {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "test authority");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let server =
            CertificateParams::new(["private.example.test".to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
        for (name, pem) in [("ca.pem", authority.pem()), ("tls.crt", server.pem()), ("tls.key", key.serialize_pem())] {
            std::fs::write(self.files.join(name), pem).unwrap();
        }
    }

    /// Each name gets a layer of its own, so that one pull cannot serve another.
    fn make_image(&self, name: &str) {
        let pack = "docker exec $0 sh -c 'echo $0 >/usr/bin/name; tar -C /usr -c bin/busybox bin/name' $1 | docker import - $1";
        succeed(Command::new("sh").args(["-c", pack, NAME, name]));
    }

    fn remove() {
        for command in [&["rm", "--force", "--volumes", NAME][..], &["network", "rm", NAME]] {
            Command::new("docker").args(command).output().unwrap();
        }
    }
}

impl Drop for Outside {
    fn drop(&mut self) {
        Self::remove();
    }
}

fn open_nodes_reach_dns_registries_and_a_shared_mirror() {
    node_image();
    let outside = Outside::start(|_| {});
    for name in ["mirrored", "private", "proxied"].map(|name| format!("{PUSH_TO}/tools/{name}:1")) {
        outside.make_image(&name);
        docker(&["push", &name]);
        docker(&["rmi", &name]);
    }
    let engine_image = "example.test/hopcheck-test-loaded:1";
    outside.make_image(engine_image);
    // A Go server answers a proxy's requests like any others, so the plain registry serves as the proxy.
    let registry = format!("http://{OUTSIDE}:5001");
    let mut command = hopcheck(&["run", "harness/tests/scenarios/open-network.yaml", "--offline", "--dns", OUTSIDE]);
    command.args(["--set", &format!("outside={OUTSIDE}"), "--set", &format!("engine-image={engine_image}")]);
    command.args(["--mirror", &format!("mirrored.example.test={registry}"), "--mirror-image", REGISTRY_IMAGE]);
    command
        .args(["--proxy", &registry, "--no-proxy", &format!("{OUTSIDE},private.example.test"), "--ca"])
        .arg(outside.files.join("ca.pem"));
    let run = Run::of(command.env("REGISTRY_PASSWORD", PASSWORD), "open-network");
    docker(&["rmi", engine_image]);

    run.assert_passed();
    assert!(!run.holds_anywhere(PASSWORD));
    let requests = docker(&["logs", NAME]);
    let (first_cell, second_cell) = requests.split_once("/end-of-first").unwrap();
    let fetches_layer = |requests: &str| requests.contains("GET /v2/tools/mirrored/blobs/");
    assert!(fetches_layer(first_cell) && !fetches_layer(second_cell));
}

fn charts_are_pulled_from_repositories_and_registries() {
    let cache = scratch("chart-cache");
    let pull = |chart: &str, flags: &[&str]| {
        let scenario = cache.join("scenario.yaml");
        std::fs::write(
            &scenario,
            format!("{{hopcheck: 1, name: x, cluster: {{version: 1.33.4}}, steps: [helm: {{release: app, {chart}}}]}}"),
        )
        .unwrap();
        hopcheck(&["pull", "--no-proxy", OUTSIDE]).arg(scenario).args(flags).output().unwrap()
    };
    let tools = cache.join("tools");
    let tools_flag = format!("--into={}", tools.display());
    assert!(pull("chart: .", &[&tools_flag]).status.success());
    let helm = std::fs::read_dir(tools.join("helm")).unwrap().next().unwrap().unwrap().path().join("helm");
    let helm = |arguments: &str, folder: &std::path::Path| {
        succeed(
            Command::new("sh")
                .args(["-c", &format!("chmod +x $0; $0 {arguments}")])
                .arg(&helm)
                .current_dir(folder)
                .env("HOME", &cache),
        );
    };
    let chart = crate::support::repository().join("harness/tests/scenarios/chart");
    let outside = Outside::start(|files| {
        helm(&format!("package '{}'", chart.display()), files);
        helm("repo index .", files);
        // Bitnami's index points into a registry in this way.
        let index = std::fs::read_to_string(files.join("index.yaml")).unwrap();
        let index = index.replace("- app-0.1.0.tgz", &format!("- oci://{PUSH_TO}/charts/app:0.1.0"));
        std::fs::create_dir(files.join("moved")).unwrap();
        std::fs::write(files.join("moved/index.yaml"), index).unwrap();
    });
    helm(&format!("push app-0.1.0.tgz oci://{PUSH_TO}/charts --plain-http"), &outside.files);
    let digest = succeed(Command::new("sha256sum").arg(outside.files.join("app-0.1.0.tgz")))[..64].to_owned();

    // A cache of its own, so that nothing is left from an earlier run.
    let own = [format!("--cache={}", cache.join("cache").display()), format!("--artifacts={}", tools.display())];
    let (online, offline) = ([own[0].as_str(), &own[1]], [own[0].as_str(), &own[1], "--offline"]);
    let sources = [
        format!("chart: app, repo: 'http://{OUTSIDE}:5080'"),
        format!("chart: 'oci://{PUSH_TO}/charts/app'"),
        format!("chart: app, repo: 'http://{OUTSIDE}:5080/moved'"),
    ];
    for source in &sources {
        let chart = format!("{source}, version: 0.1.0");
        assert!(!pull(&chart, &offline).status.success());
        let pulled = pull(&chart, &online);
        assert!(crate::support::stdout(&pulled).contains(&digest), "{pulled:?}");
        assert!(String::from_utf8_lossy(&pulled.stderr).contains("a chart may pull more"));
        assert!(pull(&chart, &offline).status.success());
    }
    let wrong = pull(&format!("{}, version: 0.2.0", sources[0]), &online);
    assert!(String::from_utf8_lossy(&wrong.stderr).contains("app has no version 0.2.0; it has 0.1.0"));
    std::fs::remove_dir_all(cache).unwrap();
}
