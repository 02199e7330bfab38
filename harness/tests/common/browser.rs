//! Opens a page in real Chromium, and answers a question about it.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

pub const LAPTOP: u32 = 1366;
pub const PHONE: u32 = 390;

/// How a page is opened.
#[derive(Clone, Copy)]
pub struct Window {
    pub width: u32,
    /// Whether the page may run scripts of its own.
    pub has_scripts: bool,
}

impl Window {
    pub const USUAL: Self = Self { width: LAPTOP, has_scripts: true };

    /// Opens `address`, which is relative to `folder` and may have a fragment, and returns the value of `question`.
    ///
    /// That is an expression in JavaScript, with no single quote or ampersand. In it, `page` is the document, and
    /// `shown(query)` gives the elements that match and can be seen. It runs outside the page, so it needs none of
    /// the page's rights.
    pub fn ask(self, folder: &Path, address: &str, question: &str) -> Value {
        let sandbox = if self.has_scripts { "" } else { "sandbox=allow-same-origin" };
        let frame = format!(
            "<iframe src='{address}' {sandbox} width={} height=768 onload='const page = this.contentDocument, \
             shown = query => [...page.querySelectorAll(query)].filter(each => each.checkVisibility()); \
             document.body.textContent = encodeURIComponent(JSON.stringify({question}))'></iframe>",
            self.width
        );
        std::fs::write(folder.join("frame.html"), frame).unwrap();
        let program =
            ["chromium", "google-chrome"].into_iter().find(|name| Command::new(name).arg("--version").output().is_ok());
        let mut browser = Command::new(program.expect("ci/setup --tests installs Chromium"));
        browser.args(["--headless", "--disable-gpu", "--no-first-run", "--allow-file-access-from-files", "--dump-dom"]);
        browser.args([
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--host-resolver-rules=MAP * ~NOTFOUND",
        ]);
        browser.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        browser.arg(format!("--user-data-dir={}/profile", folder.display())).arg(folder.join("frame.html"));
        let dom = String::from_utf8(browser.output().unwrap().stdout).unwrap();
        let answer = dom.split_once("<body>").unwrap().1.split_once("</body>").unwrap().0;
        serde_json::from_str(&form_urlencoded::parse(answer.as_bytes()).next().unwrap().0).expect(&dom)
    }
}
