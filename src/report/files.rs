//! Writes a report's files, and replaces only those that hotshard wrote and nobody has changed.
//!
//! Each file ends with a seal: a checksum of the rest, in a form that its readers ignore.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::base::os::replace_file;

pub const PAGE: &str = "report.html";
pub const SUMMARY: &str = "summary.md";

/// The chunk that must come last in a PNG.
const PNG_END: &[u8] = b"\0\0\0\0IEND\xae\x42\x60\x82";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot write {}: {source}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error(
        "the report would replace {}, which is not as hotshard wrote it. Move that file, or use \
         another folder", path.display()
    )]
    NotOurs { path: PathBuf },
}

/// Writes no file unless it may write them all.
pub fn save(dir: &Path, files: &[(String, Vec<u8>)]) -> Result<(), Error> {
    check(dir, files.iter().map(|(name, _)| name.as_str()))?;
    files.iter().try_for_each(|(name, contents)| {
        let written = replace_file(dir, name, &sealed(name, contents));
        written.map_err(|source| Error::Write { path: dir.join(name), source })
    })
}

/// Refuses a folder in which one of `names` is somebody else's file.
pub fn check<'a>(dir: &Path, names: impl IntoIterator<Item = &'a str>) -> Result<(), Error> {
    let read = |name: &str| {
        let is_file = dir.join(name).symlink_metadata().is_ok_and(|about| about.is_file());
        is_file.then(|| fs::read(dir.join(name)).ok()).flatten()
    };
    let is_unsealed =
        |name: &str| read(name).map(|contents| is_from_first_release(name, &contents));
    // Beside a sealed page, a file with no seal is one that somebody has changed.
    let predates_seals = is_unsealed(PAGE).or_else(|| is_unsealed(SUMMARY)) == Some(true);
    // A folder cannot be replaced, so it only fails the write.
    let is_at_risk = |name: &&str| dir.join(name).symlink_metadata().is_ok_and(|it| !it.is_dir());
    for name in names.into_iter().filter(is_at_risk) {
        let is_ours = |contents: Vec<u8>| {
            is_sealed(name, &contents) || predates_seals && is_from_first_release(name, &contents)
        };
        if !read(name).is_some_and(is_ours) {
            return Err(Error::NotOurs { path: dir.join(name) });
        }
    }
    Ok(())
}

fn sealed(name: &str, contents: &[u8]) -> Vec<u8> {
    let body = contents.strip_suffix(PNG_END).unwrap_or(contents);
    [body, &seal(name, body)].concat()
}

fn is_sealed(name: &str, contents: &[u8]) -> bool {
    let (body, end) = contents.split_at(contents.len().saturating_sub(seal(name, b"").len()));
    end == seal(name, body)
}

fn seal(name: &str, body: &[u8]) -> Vec<u8> {
    let words = format!("written by hotshard, checksum {:08x}", crc32fast::hash(body));
    match extension(name) {
        "png" => {
            let chunk = format!("tEXtComment\0{words}").into_bytes();
            let length = chunk.len() as u32 - 4;
            let checksum = crc32fast::hash(&chunk);
            [&length.to_be_bytes(), &chunk[..], &checksum.to_be_bytes(), PNG_END].concat()
        }
        "hlog" => format!("#[{words}]\n").into(),
        "md" => format!("\n[//]: # ({words})\n").into(),
        _ => format!("\n<!-- {words} -->\n").into(),
    }
}

/// The first release wrote no seals, yet `hotshard report` must be able to replace its files. They
/// are recognised by the parts that never vary.
fn is_from_first_release(name: &str, contents: &[u8]) -> bool {
    let has = |part: &[u8]| memchr::memmem::find(contents, part).is_some();
    !has(b"written by hotshard, checksum")
        && match extension(name) {
            // 1,600 pixels wide.
            "png" => has(b"IHDR\0\0\x06\x40"),
            "hlog" => has(b"#[Latency in microseconds, warm-ups left out;"),
            "md" => has(b"![The run in one picture](summary.png)"),
            _ => has(b"<footer class=\"quiet\">Measured by hotshard "),
        }
}

fn extension(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or_default()
}
