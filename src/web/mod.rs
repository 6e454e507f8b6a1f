//! The web page's files, built into the binary. The page is one more client of the API, and decides nothing itself.

use std::sync::LazyLock;

const CSS: &str = "text/css; charset=utf-8";
const JS: &str = "text/javascript; charset=utf-8";
const SVG: &str = "image/svg+xml";

/// A file that the page loads.
pub struct Asset {
    path: &'static str,
    pub content_type: &'static str,
    pub content: &'static str,
}

macro_rules! assets {
    ($($path:literal: $content_type:ident,)*) => {
        &[$(Asset { path: $path, content_type: $content_type, content: include_str!($path) }),*]
    };
}

const ASSETS: &[Asset] = assets! {
    "icon.svg": SVG,
    "lib/api.js": JS,
    "lib/dialog.js": JS,
    "lib/diff.js": JS,
    "lib/dom.js": JS,
    "lib/draft.js": JS,
    "lib/http.js": JS,
    "lib/key.js": JS,
    "lib/links.js": JS,
    "lib/patience.js": JS,
    "lib/problem.js": JS,
    "lib/queue.js": JS,
    "lib/words.js": JS,
    "main.js": JS,
    "parts/activation.js": JS,
    "parts/chart.js": JS,
    "parts/comparison.js": JS,
    "parts/controls.js": JS,
    "parts/deletion.js": JS,
    "parts/layout.js": JS,
    "parts/lists.js": JS,
    "parts/marked.js": JS,
    "parts/notices.js": JS,
    "parts/pair.js": JS,
    "parts/progress.js": JS,
    "parts/report.js": JS,
    "parts/scenario.js": JS,
    "parts/toasts.js": JS,
    "parts/upload.js": JS,
    "styles/base.css": CSS,
    "styles/domain.css": CSS,
    "styles/job.css": CSS,
    "styles/layout.css": CSS,
    "styles/report.css": CSS,
    "styles/states.css": CSS,
    "styles/translate.css": CSS,
    "views/domain.js": JS,
    "views/domains.js": JS,
    "views/glossary.js": JS,
    "views/job.js": JS,
    "views/translate.js": JS,
    "views/version.js": JS,
};

/// Where the page looks for its assets, relative to itself. It is named by their hash, so that a browser can keep
/// them for ever, and never runs the files of two releases together.
fn asset_folder() -> &'static str {
    static FOLDER: LazyLock<String> = LazyLock::new(|| {
        let all: String = ASSETS.iter().flat_map(|asset| [asset.path, asset.content]).collect();
        format!("assets/{:.16}", blake3::hash(all.as_bytes()).to_hex())
    });
    &FOLDER
}

/// The page's HTML.
pub fn page() -> String {
    include_str!("index.html").replace("{assets}", asset_folder())
}

/// The asset that a request's path names.
pub fn asset(path: &str) -> Option<&'static Asset> {
    let path = path.strip_prefix('/')?.strip_prefix(asset_folder())?.strip_prefix('/')?;
    ASSETS.iter().find(|asset| asset.path == path)
}
