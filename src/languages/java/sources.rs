//! Tells the adapter where to look for sources. Class files name a package and a file, never a folder.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{list_option, split_path};
use crate::error::Result;
use crate::json::json;
use crate::languages::Common;

pub const OPTIONS: [&str; 2] = ["sourcePath", "sourcePaths"];

/// The part of the request body that launches and attaches share. The adapter tries each of `sourcePaths` as the root
/// of a package tree, and only then searches below `searchPaths`.
pub fn settings(common: &Common, given: &[PathBuf], class_path: &[String]) -> Result<Value> {
    let mut searched = given.to_vec();
    for key in OPTIONS {
        searched.extend(list_option(common, key, split_path)?.iter().map(|folder| common.cwd.join(folder)));
    }
    let mut roots = searched.clone();
    for entry in class_path.iter().map(|entry| common.cwd.join(entry)) {
        // Maven builds into `target`, Gradle into `build`, and most others into `out` or `bin`.
        let built =
            entry.ancestors().find(|folder| ["target", "build", "out", "bin"].iter().any(|n| folder.ends_with(n)));
        if let Some(project) = built.and_then(Path::parent) {
            let src = project.join("src");
            roots.extend([src.join("main").join("java"), src.join("test").join("java"), src]);
        }
        roots.push(entry);
    }
    roots.push(common.cwd.clone());
    searched.push(common.cwd.clone());
    let texts = |folders: Vec<PathBuf>| -> Vec<String> {
        let folders = folders.into_iter().filter(|folder| folder.is_dir());
        folders.map(|folder| folder.components().collect::<PathBuf>().display().to_string()).collect()
    };
    Ok(json!({"sourcePaths": texts(roots), "searchPaths": texts(searched), "justMyCode": common.just_my_code}))
}
