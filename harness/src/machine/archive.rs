//! Files as a streamed tar archive, so that no large one is held in memory.

use std::io;

use anyhow::{Context, Result};
use bytes::Bytes;
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use tokio_util::io::ReaderStream;

use super::{Content, File};

pub type Stream = BoxStream<'static, io::Result<Bytes>>;

/// Returns an archive of the files. `links` are symbolic links, each a path and its target.
pub async fn of(files: Vec<File>, links: &[(String, String)]) -> Result<Stream> {
    let mut parts = Vec::new();
    for file in files {
        parts.push(entry(file).await?);
    }
    let mut end = tar::Builder::new(Vec::new());
    for (path, target) in links {
        let mut header = header(0, 0o777);
        header.set_entry_type(tar::EntryType::Symlink);
        end.append_link(&mut header, path.trim_start_matches('/'), target)?;
    }
    Ok(stream::iter(parts).flatten().chain(stream::iter([Ok(end.into_inner()?.into())])).boxed())
}

fn header(size: u64, mode: u32) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.set_size(size);
    header.set_mode(mode);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(jiff::Timestamp::now().as_second().unsigned_abs());
    header
}

async fn entry(file: File) -> Result<Stream> {
    let (size, content) = match file.content {
        Content::Bytes(bytes) => (bytes.len() as u64, stream::iter([Ok(bytes)]).boxed()),
        Content::OnHost(path) | Content::Shared { path, .. } => {
            let source =
                tokio::fs::File::open(&path).await.with_context(|| format!("cannot read {}", path.display()))?;
            (source.metadata().await?.len(), ReaderStream::with_capacity(source, 1 << 19).boxed())
        }
    };
    // The builder writes the header, and another before it for a long path. The content follows from here.
    let mut builder = tar::Builder::new(Vec::new());
    builder.append_data(&mut header(size, file.mode), file.path.trim_start_matches('/'), io::empty())?;
    let headers = Bytes::from(builder.get_ref().clone());
    let padding = Bytes::from(vec![0; (size.next_multiple_of(512) - size) as usize]);
    Ok(stream::iter([Ok(headers)]).chain(content).chain(stream::iter([Ok(padding)])).boxed())
}
