//! The build script. For each adapter it packs the code that is not Rust, as paths and texts that each end in a zero.

#[expect(dead_code, reason = "the server unpacks")]
mod packing;

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Each adapter, and the extension of its files.
const ADAPTERS: [(&str, &str); 5] =
    [("jdi", "java"), ("native", "py"), ("node", "cjs"), ("python", "py"), ("rdbg", "rb")];

fn main() -> io::Result<()> {
    let output = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    for (adapter, extension) in ADAPTERS {
        let (folder, mut archive) = (Path::new("src/adapters").join(adapter), String::new());
        println!("cargo::rerun-if-changed={}", folder.display());
        add_files(&folder, "", extension, &mut archive)?;
        fs::write(output.join(adapter), packing::pack(archive.as_bytes()))?;
    }
    Ok(())
}

fn add_files(folder: &Path, prefix: &str, extension: &str, archive: &mut String) -> io::Result<()> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    for path in paths {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        // Editors and linters leave hidden files.
        if name.starts_with('.') {
            continue;
        }
        if path.is_dir() {
            add_files(&path, &format!("{prefix}{name}/"), extension, archive)?;
        } else if path.extension().is_some_and(|it| it == extension) {
            *archive += &format!("{prefix}{name}\0{}\0", fs::read_to_string(&path)?);
        }
    }
    Ok(())
}
