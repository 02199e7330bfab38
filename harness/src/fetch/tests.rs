//! The store against a web server of the tests' own.

use std::collections::HashMap;
use std::sync::Arc;

use hopcheck_core::base::DistroName;
use hopcheck_core::base::version::Wanted;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use super::{Egress, *};
use crate::distro::Releases;

const CONTENT: &str = "the program";
const FILE: &str = "/releases/tool";
const SUMS: &str = "/releases/sums.txt";

fn reply(status: &str, headers: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let body = body.as_ref();
    [
        format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n{headers}\r\n", body.len()).as_bytes(),
        body,
    ]
    .concat()
}

fn ok(body: impl AsRef<[u8]>) -> Vec<u8> {
    reply("200 OK", "", body)
}

fn cut_short() -> Vec<u8> {
    let whole = ok(CONTENT);
    whole[..whole.len() - 3].to_vec()
}

/// Each path's replies in turn, the last one for ever. Any other path is a 404.
struct Site {
    url: String,
    requests: Arc<Mutex<Vec<String>>>,
    cache: TempDir,
}

impl Site {
    async fn serving(replies: Vec<(&str, Vec<Vec<u8>>)>) -> Self {
        let mut replies: HashMap<_, _> =
            replies.into_iter().map(|(path, replies)| (path.to_owned(), replies)).collect();
        replies
            .entry(SUMS.into())
            .or_insert_with(|| vec![ok(format!("{} other\n{}  tool\n", "0".repeat(64), sha256_of_text(CONTENT)))]);
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let site = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
            cache: TempDir::new().unwrap(),
        };
        let requests = site.requests.clone();
        tokio::spawn(async move {
            loop {
                let mut lines = BufReader::new(listener.accept().await.unwrap().0).lines();
                let path = lines.next_line().await.unwrap().unwrap().split(' ').nth(1).unwrap().to_owned();
                while !lines.next_line().await.unwrap().unwrap().is_empty() {}
                let answer = match replies.get_mut(&path) {
                    Some(queue) if queue.len() > 1 => queue.remove(0),
                    Some(last) => last[0].clone(),
                    None => reply("404 Not Found", "", ""),
                };
                requests.lock().push(path);
                lines.get_mut().write_all(&answer).await.unwrap();
            }
        });
        site
    }

    /// Every https URL is rewritten to this site, with its host as the first folder.
    fn store(&self, folder: Option<&Path>, offline: bool) -> Store {
        let rewrites = [("https://example.test", ""), ("https://", "/")]
            .map(|(from, to)| Rewrite { from: from.into(), to: format!("{}{to}", self.url) });
        let egress = Egress::default();
        let downloader = Downloader::new(&egress, rewrites.into(), indicatif::MultiProgress::new()).unwrap();
        Store::new(folder.map(Into::into), self.cache.path(), downloader, Arch::Amd64, offline)
    }

    async fn fetch(&self, artifact: &Artifact) -> Result<String> {
        Ok(std::fs::read_to_string(self.store(None, false).fetch(artifact).await?)?)
    }

    fn requests_for(&self, path: &str) -> usize {
        self.requests.lock().iter().filter(|each| *each == path).count()
    }

    fn cached_files(&self) -> Vec<String> {
        let names =
            std::fs::read_dir(self.cache.path().join("amd64/tool/v1")).unwrap().map(|entry| entry.unwrap().file_name());
        names.map(|name| name.into_string().unwrap()).filter(|name| name != ".lock").collect()
    }
}

fn tool() -> Artifact {
    let form =
        Form::at(format!("https://example.test{FILE}"), Checksum::ListedAt(format!("https://example.test{SUMS}")));
    Artifact::single("tool/v1".into(), form)
}

#[tokio::test]
async fn passing_troubles_are_retried_and_the_result_is_cached() {
    let moved = reply("302 Found", "Location: /elsewhere\r\n", "");
    let busy = reply("429 Too Many Requests", "Retry-After: 0\r\n", "");
    let site = Site::serving(vec![(FILE, vec![busy, cut_short(), moved]), ("/elsewhere", vec![ok(CONTENT)])]).await;
    assert_eq!(site.fetch(&tool()).await.unwrap(), CONTENT);
    assert_eq!(site.fetch(&tool()).await.unwrap(), CONTENT);
    assert_eq!(site.requests_for(FILE), 3);
}

#[tokio::test]
async fn permanent_troubles_give_a_clear_error_and_leave_nothing_in_the_cache() {
    let cases = [
        (ok("another program"), "not the published", 4),
        (cut_short(), "in 4 attempts", 4),
        (reply("429 Too Many Requests", "Retry-After: 0\r\n", ""), "429 Too Many Requests", 4),
        (reply("404 Not Found", "", ""), "404 Not Found; check the version", 1),
        (reply("403 Forbidden", "", ""), "403 Forbidden", 1),
        (reply("302 Found", &format!("Location: {FILE}\r\n"), ""), "redirect", 11),
    ];
    let each = cases.map(async |(answer, error, requests)| {
        let site = Site::serving(vec![(FILE, vec![answer])]).await;
        let said = format!("{:#}", site.fetch(&tool()).await.unwrap_err());
        assert!(said.contains(error) && said.contains("tool/v1/tool") && said.contains(&site.url), "{said}");
        assert_eq!((site.requests_for(FILE), site.cached_files()), (requests, Vec::new()), "{said}");
    });
    futures::future::join_all(each).await;
}

#[tokio::test]
async fn a_cached_file_that_has_changed_is_fetched_again() {
    let site = Site::serving(vec![(FILE, vec![ok(CONTENT)])]).await;
    std::fs::write(site.store(None, false).fetch(&tool()).await.unwrap(), "damaged").unwrap();
    assert!(site.store(None, true).fetch(&tool()).await.unwrap_err().is::<Missing>());
    assert_eq!(site.fetch(&tool()).await.unwrap(), CONTENT);
}

#[tokio::test]
async fn stores_that_share_a_cache_download_a_file_once() {
    let site = Site::serving(vec![(FILE, vec![ok(CONTENT)])]).await;
    let tool = tool();
    let (first, second) = tokio::join!(site.fetch(&tool), site.fetch(&tool));
    assert_eq!([first.unwrap(), second.unwrap()], [CONTENT; 2]);
    assert_eq!(site.requests_for(FILE), 1);
}

#[tokio::test]
async fn the_artifact_folder_comes_first_and_is_held_to_its_checksums() {
    let site = Site::serving(vec![(FILE, vec![ok(CONTENT)])]).await;
    let folder = TempDir::new().unwrap();
    site.fetch(&tool()).await.unwrap();
    let own = folder.path().join("tool/v1/tool");
    std::fs::create_dir_all(own.parent().unwrap()).unwrap();
    std::fs::write(&own, "my own build").unwrap();
    assert_eq!(site.store(Some(folder.path()), false).fetch(&tool()).await.unwrap(), own);
    std::fs::write(own.with_file_name("sums.txt"), format!("{}  tool", sha256_of_text(CONTENT))).unwrap();
    let refusal = site.store(Some(folder.path()), false).fetch(&tool()).await.unwrap_err();
    assert!(refusal.to_string().contains("but sums.txt says"), "{refusal}");
}

#[tokio::test]
async fn a_file_that_was_copied_into_a_folder_is_refused_once_it_is_damaged() {
    let site = Site::serving(vec![(FILE, vec![ok(CONTENT)])]).await;
    let folder = TempDir::new().unwrap();
    let file = site.store(None, false).fetch_with_digest(&tool()).await.unwrap();
    let copy = folder.path().join("tool/v1/tool");
    let fetch = async || site.store(Some(folder.path()), true).fetch(&tool()).await;
    for target in [&copy, &copy.with_file_name("other-tool"), &copy] {
        copy_listed(&file, target).unwrap();
    }
    assert_eq!(fetch().await.unwrap(), copy);
    let list = std::fs::read_to_string(copy.with_file_name("hopcheck.sha256")).unwrap();
    assert_eq!(list, format!("{0}  other-tool\n{0}  tool\n", file.sha256));

    std::fs::write(&copy, &CONTENT[..4]).unwrap();
    let refusal = fetch().await.unwrap_err();
    assert!(refusal.to_string().contains("hopcheck.sha256 says"), "{refusal}");
}

#[tokio::test]
async fn a_program_is_taken_from_its_archive_when_conda_forge_lacks_it() {
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    let mut header = tar::Header::new_gnu();
    header.set_size(CONTENT.len() as u64);
    archive.append_data(&mut header, "tool-v1/tool", CONTENT.as_bytes()).unwrap();
    let index = zstd::encode_all(
        r#"{"packages": {"etcd-9-0.conda": {"name": "etcd", "version": "9", "build_number": 0}}}"#.as_bytes(),
        1,
    )
    .unwrap();
    let site = Site::serving(vec![
        ("/tool.tar.gz", vec![ok(archive.into_inner().unwrap().finish().unwrap())]),
        ("/conda.anaconda.org/conda-forge/linux-64/repodata.json.zst", vec![ok(index)]),
    ])
    .await;
    let forms =
        ["zst", "gz"].map(|end| Form::at(format!("https://example.test/tool.tar.{end}"), Checksum::None)).into();
    let conda = Some(CondaPackage { name: "etcd", version: "1".into(), programs: &["tool"] });
    assert_eq!(site.fetch(&Artifact { forms, conda, member: Some("tool".into()), ..tool() }).await.unwrap(), CONTENT);
}

#[tokio::test]
async fn a_proxy_gets_the_request() {
    let site = Site::serving(vec![("http://behind-the-proxy.invalid/file", vec![ok(CONTENT)])]).await;
    let egress = Egress { proxy: Some(site.url.clone()), ..Egress::default() };
    let downloader = Downloader::new(&egress, Vec::new(), indicatif::MultiProgress::new()).unwrap();
    assert_eq!(downloader.text("http://behind-the-proxy.invalid/file").await.unwrap(), CONTENT);
}

#[tokio::test]
async fn a_private_authority_is_trusted_only_when_given() {
    use rustls::pki_types::pem::PemObject;
    use tokio::io::AsyncReadExt;
    crate::pki::choose_tls_provider();
    let authority = crate::pki::Authority::new("test").unwrap();
    let server = authority.issue("server", None, &["127.0.0.1"]).unwrap();
    let chain = vec![PemObject::from_pem_slice(server.certificate.as_bytes()).unwrap()];
    let provider = rustls::crypto::CryptoProvider::get_default().unwrap().clone();
    let tls = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(chain, PemObject::from_pem_slice(server.key.as_bytes()).unwrap());
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(tls.unwrap()));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}/", listener.local_addr().unwrap());
    tokio::spawn(async move {
        loop {
            if let Ok(mut stream) = acceptor.accept(listener.accept().await.unwrap().0).await {
                assert!(stream.read(&mut [0; 1024]).await.unwrap() > 0);
                stream.write_all(&ok(CONTENT)).await.unwrap();
            }
        }
    });
    let with =
        |ca| Downloader::new(&Egress { ca, ..Egress::default() }, Vec::new(), indicatif::MultiProgress::new()).unwrap();
    assert_eq!(with(Some(authority.identity().certificate)).text(&url).await.unwrap(), CONTENT);
    assert!(format!("{:#}", with(None).text(&url).await.unwrap_err()).contains("certificate"));
}

#[tokio::test]
async fn a_channel_is_resolved_once_for_a_run_and_remembered_for_offline() {
    let channel = "/update.rke2.io/v1-release/channels/v1.28";
    let to = |tag: &str| {
        reply("302 Found", &format!("Location: https://github.com/rancher/rke2/releases/tag/{tag}\r\n"), "")
    };
    let busy = reply("429 Too Many Requests", "Retry-After: 0\r\n", "");
    let site = Site::serving(vec![
        (channel, vec![busy, to("v1.28.8%2Brke2r1"), to("v1.28.9+rke2r1")]),
        ("/update.k3s.io/v1-release/channels/stable", vec![to("login")]),
        ("/dl.k8s.io/release/stable-1.30.txt", vec![ok("v1.30.14\n")]),
    ])
    .await;
    let resolve = async |releases: &Releases, distro, name: &str, offline| {
        let release = releases
            .resolve(
                distro,
                &Wanted::try_from(name.to_owned()).unwrap(),
                &site.store(None, offline),
                std::future::pending(),
            )
            .await;
        release.map_or_else(|error| format!("{error:#}"), |release| release.version.to_string())
    };
    let run = Releases::default();
    assert!(resolve(&run, DistroName::Rke2, "1.28", true).await.starts_with("rke2/channels/v1.28 ("));
    assert_eq!(resolve(&run, DistroName::Rke2, "1.28", false).await, "v1.28.8+rke2r1");
    assert_eq!(resolve(&run, DistroName::Rke2, "v1.28", false).await, "v1.28.8+rke2r1");
    assert_eq!(resolve(&Releases::default(), DistroName::Rke2, "1.28", true).await, "v1.28.8+rke2r1");
    assert_eq!(resolve(&Releases::default(), DistroName::Rke2, "1.28", false).await, "v1.28.9+rke2r1");
    assert_eq!(resolve(&run, DistroName::Kubernetes, "1.30", false).await, "v1.30.14");
    assert!(resolve(&run, DistroName::K3s, "stable", false).await.contains("names no version"));
    assert!(resolve(&run, DistroName::K3s, "1.99", false).await.contains("404"));
    assert!(resolve(&run, DistroName::K3s, "stable", true).await.starts_with("k3s/channels/stable ("));
}

#[tokio::test]
async fn a_commit_gets_the_version_that_its_build_reports() {
    let commit = "1a2b3c4d".repeat(5);
    let k3s = format!("/raw.githubusercontent.com/k3s-io/k3s/{commit}/go.mod");
    let rke2 = format!("/raw.githubusercontent.com/rancher/rke2/{commit}/scripts/version.sh");
    let site = Site::serving(vec![
        (&k3s, vec![ok("\tk8s.io/kubernetes => github.com/k3s-io/kubernetes v1.33.4-k3s1\n")]),
        (&rke2, vec![ok("KUBERNETES_VERSION=${KUBERNETES_VERSION:-v1.34.1}\n")]),
    ])
    .await;
    for (distro, version) in [(DistroName::K3s, "v1.33.4+k3s-1a2b3c4d"), (DistroName::Rke2, "v1.34.1+dev.1a2b3c4d")] {
        let release = Releases::default()
            .resolve(distro, &Wanted::Commit(commit.clone()), &site.store(None, false), std::future::pending())
            .await
            .unwrap();
        assert_eq!((release.version.to_string(), release.reference()), (version.to_owned(), commit.clone()));
    }
}

#[tokio::test]
async fn busybox_comes_out_of_the_package_that_debians_index_names() {
    use std::io::Write;
    let mut files = tar::Builder::new(tempfile::NamedTempFile::new().unwrap());
    let mut header = tar::Header::new_gnu();
    header.set_size(CONTENT.len() as u64);
    files.append_data(&mut header, "./usr/bin/busybox", CONTENT.as_bytes()).unwrap();
    let files = files.into_inner().unwrap();
    let data = std::process::Command::new("xz").arg("--stdout").arg(files.path()).output().unwrap().stdout;
    let mut package = ar::Builder::new(Vec::new());
    for (name, content) in [("debian-binary", &b"2.0\n"[..]), ("data.tar.xz", &data)] {
        package.append(&ar::Header::new(name.into(), content.len() as u64), content).unwrap();
    }
    let package = package.into_inner().unwrap();
    let mut index = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    let entry =
        |name| format!("Package: {name}\nFilename: pool/{name}_1.deb\nSHA256: {}\n\n", sha256_of_text(&package));
    index.write_all(["busybox", "busybox-static", "bzip2"].map(entry).concat().as_bytes()).unwrap();
    let site = Site::serving(vec![
        ("/deb.debian.org/debian/dists/trixie/main/binary-amd64/Packages.gz", vec![ok(index.finish().unwrap())]),
        ("/deb.debian.org/debian/pool/busybox-static_1.deb", vec![ok(&package)]),
    ])
    .await;
    assert!(busybox::fetch(&site.store(None, true)).await.unwrap_err().is::<Missing>());
    for is_offline in [false, false, true] {
        let program = busybox::fetch(&site.store(None, is_offline)).await.unwrap();
        assert_eq!(std::fs::read_to_string(program).unwrap(), CONTENT);
    }
    assert_eq!(site.requests.lock().len(), 2);
}
