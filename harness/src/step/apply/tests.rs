//! Whatever the real kubectl reads, hopcheck must read, and with the same values.

use std::path::{Path, PathBuf};
use std::process::Command;

use hopcheck_core::base::files::all_under;
use hopcheck_core::base::object::Object;
use hopcheck_core::yaml::manifest;
use serde_json::Value;

use super::typist::Typist;
use crate::fetch::{Arch, Artifact, Checksum, CondaPackage, Downloader, Egress, Form, Store};

/// The clusters of other tests run this version too, so the cache mostly has it.
const VERSION: &str = "1.34.3";
/// In one call of kubectl for many files, this object stands after each.
const DIVIDER: &str = "apiVersion: v1\nkind: Divider\n";

/// The folder that holds the program.
struct Kubectl(tempfile::TempDir);

impl Kubectl {
    async fn fetch() -> Self {
        let arch = Arch::of_this_host().unwrap();
        let url = format!("https://dl.k8s.io/release/v{VERSION}/bin/linux/{arch}/kubectl");
        let form = Form::at(url.clone(), Checksum::ListedAt(format!("{url}.sha256")));
        let conda = CondaPackage { name: "kubernetes-client", version: VERSION.into(), programs: &["kubectl"] };
        let artifact = Artifact { conda: Some(conda), ..Artifact::single(format!("kubernetes/v{VERSION}"), form) };
        let cache =
            std::env::var_os("HOPCHECK_CACHE").map_or(dirs::cache_dir().unwrap().join("hopcheck"), PathBuf::from);
        let egress = Egress { proxy: std::env::var("HTTPS_PROXY").ok(), ..Egress::default() };
        let downloader = Downloader::new(&egress, Vec::new(), indicatif::MultiProgress::new()).unwrap();
        let file = Store::new(None, &cache, downloader, arch, false).fetch(&artifact).await.unwrap();
        // Files in the cache are for nodes, and may not be run here.
        let folder = tempfile::tempdir().unwrap();
        let program = folder.path().join("kubectl");
        std::fs::copy(file, &program).unwrap();
        std::fs::set_permissions(program, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        Self(folder)
    }

    /// The objects of a file or a folder, and kubectl's complaints. An empty patch of a local file needs no cluster.
    fn read(&self, path: &Path) -> (Vec<Value>, String) {
        let mut command = Command::new(self.0.path().join("kubectl"));
        command.args(["patch", "--local", "--type=merge", "--patch={}", "--output=json", "--show-managed-fields"]);
        command.arg("--filename").arg(path);
        let output = command.env_clear().output().unwrap();
        let objects = serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap);
        (objects.collect(), String::from_utf8_lossy(&output.stderr).into_owned())
    }

    /// Fails on each file that hopcheck refuses or reads otherwise. Returns how many of them kubectl reads.
    fn assert_agrees_on(&self, files: &[(String, Vec<u8>)]) -> usize {
        let folder = tempfile::tempdir().unwrap();
        let path_of = |number: usize| folder.path().join(format!("{number:07}-a.yaml"));
        for (number, (_, content)) in files.iter().enumerate() {
            std::fs::write(path_of(number), content).unwrap();
            std::fs::write(folder.path().join(format!("{number:07}-b.yaml")), DIVIDER).unwrap();
        }
        let (objects, complaints) = self.read(folder.path());
        let of_each: Vec<_> = objects.split(|object| object["kind"] == "Divider").collect();
        assert_eq!(of_each.len(), files.len() + 1, "{complaints}");

        let (mut read, mut differences) = (0, Vec::new());
        for (number, ((name, content), theirs)) in files.iter().zip(of_each).enumerate() {
            let path = path_of(number);
            // What kubectl refuses must at least not make hopcheck panic.
            let ours = manifest::read(&path).map(without_empty_namespaces);
            if theirs.is_empty() || !theirs.iter().all(can_be_sent) || complaints.contains(path.to_str().unwrap()) {
                continue;
            }
            if ours.as_ref().is_ok_and(|ours| are_alike(&ours[..].into(), &theirs.into())) {
                read += 1;
            } else if self.read(&path).1.is_empty() {
                // Some complaints name no file, so kubectl was asked about this one alone.
                let ours = ours.map_or_else(|refusal| refusal.0, |ours| Value::from(ours).to_string());
                let text = String::from_utf8_lossy(content);
                differences.push(format!("{name}: {text:?}\nkubectl:  {}\nhopcheck: {ours}", Value::from(theirs)));
            }
        }
        assert!(differences.is_empty(), "{} differ:\n\n{}", differences.len(), differences.join("\n\n"));
        println!("kubectl {VERSION} reads {read} of {} files, and hopcheck reads those alike", files.len());
        read
    }
}

/// `kubectl patch --local` prints objects that lack these too, but no command could send them.
fn can_be_sent(object: &Value) -> bool {
    let has = |pointer| !object.text(pointer).is_empty();
    has("/apiVersion") && (has("/metadata/name") || has("/metadata/generateName"))
}

/// kubectl drops an empty namespace as it reads an object, and hopcheck as it applies one.
fn without_empty_namespaces(mut objects: Vec<Value>) -> Vec<Value> {
    for metadata in objects.iter_mut().filter_map(|object| object["metadata"].as_object_mut()) {
        metadata.retain(|key, value| key != "namespace" || !(value.is_null() || *value == ""));
    }
    objects
}

/// Equality, but for how a number that is too large for 63 bits, or has a fraction, is written.
fn are_alike(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs) {
        (Value::Array(ours), Value::Array(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, theirs)| are_alike(ours, theirs))
        }
        (Value::Object(ours), Value::Object(theirs)) => {
            let is_theirs =
                |(key, ours): (&String, &Value)| theirs.get(key).is_some_and(|theirs| are_alike(ours, theirs));
            ours.len() == theirs.len() && ours.iter().all(is_theirs)
        }
        (Value::Number(ours), Value::Number(theirs)) if !ours.is_i64() && !theirs.is_i64() => {
            ours.as_f64() == theirs.as_f64()
        }
        _ => ours == theirs,
    }
}

fn files_under(folder: &Path) -> Vec<(String, Vec<u8>)> {
    let is_manifest =
        |file: &PathBuf| file.extension().is_some_and(|end| end == "yaml" || end == "yml" || end == "json");
    let files = all_under(folder).unwrap().into_iter().filter(is_manifest);
    files.map(|file| (file.display().to_string(), std::fs::read(file).unwrap())).collect()
}

#[tokio::test]
async fn typed_and_made_up_manifests_are_read_as_kubectl_reads_them() {
    let kubectl = Kubectl::fetch().await;
    let typed = files_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/manifests"));
    assert_eq!(kubectl.assert_agrees_on(&typed), typed.len());

    const FILES: usize = 5000;
    let seed = std::env::var("HOPCHECK_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut typist = Typist::new(seed);
    let made_up: Vec<_> = (0..FILES).map(|number| (format!("file {number} of seed {seed}"), typist.file())).collect();
    assert!(kubectl.assert_agrees_on(&made_up) > FILES / 3);
}

#[tokio::test]
#[ignore = "needs a folder of manifests in HOPCHECK_TEST_MANIFESTS"]
async fn manifests_of_other_projects_are_read_as_kubectl_reads_them() {
    let folder = std::env::var_os("HOPCHECK_TEST_MANIFESTS").expect("HOPCHECK_TEST_MANIFESTS names a folder");
    assert!(Kubectl::fetch().await.assert_agrees_on(&files_under(Path::new(&folder))) >= 500);
}
