//! The adapters' code in other languages. `build.rs` packs it, to keep the binary small, and the first use unpacks it.

#[cfg_attr(not(test), expect(dead_code, reason = "the build script packs"))]
mod packing;

use std::sync::OnceLock;

macro_rules! packed {
    ($adapter:literal) => {
        Files { packed: include_bytes!(concat!(env!("OUT_DIR"), "/", $adapter)), unpacked: OnceLock::new() }
    };
}

pub static JDI: Files = packed!("jdi");
pub static NATIVE: Files = packed!("native");
pub static NODE: Files = packed!("node");
pub static PYTHON: Files = packed!("python");
pub static RDBG: Files = packed!("rdbg");

/// Those of one adapter.
pub struct Files {
    packed: &'static [u8],
    unpacked: OnceLock<Vec<(String, String)>>,
}

impl Files {
    /// Each path, from the adapter's folder and with slashes, and its text.
    pub fn all(&self) -> &[(String, String)] {
        self.unpacked.get_or_init(|| {
            let archive = String::from_utf8(packing::unpack(self.packed)).expect("the build script packs text");
            let mut parts = archive.split('\0').map(str::to_owned);
            std::iter::from_fn(|| parts.next().zip(parts.next())).collect()
        })
    }

    /// `path` comes from our own source, never from input.
    pub fn text(&self, path: &str) -> &str {
        let found = self.all().iter().find(|(known, _)| known == path);
        &found.unwrap_or_else(|| panic!("{path} is not embedded")).1
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn each_file_is_as_in_the_source() {
        let adapters = [("jdi", &JDI), ("native", &NATIVE), ("node", &NODE), ("python", &PYTHON), ("rdbg", &RDBG)];
        for (adapter, files) in adapters {
            assert!(files.all().len() > 10, "{adapter}");
            for (path, text) in files.all() {
                let source = format!("{}/src/adapters/{adapter}/{path}", env!("CARGO_MANIFEST_DIR"));
                assert!(*text == fs::read_to_string(&source).unwrap(), "{source}");
            }
        }
    }

    #[test]
    fn short_repetitive_and_binary_texts_come_back() {
        let every_byte: Vec<u8> = (0..=255).cycle().take(1000).collect();
        for text in [&b""[..], b"a", b"abcd", b"abcdabcd", &[b' '; 70_000], &every_byte] {
            assert_eq!(packing::unpack(&packing::pack(text)), text);
        }
    }
}
