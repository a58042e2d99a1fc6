//! C and C++: a built program, or a lone source file that is compiled first.

use std::path::Path;

use super::binary::Binary;
use super::start::{self, Built};
use super::{children, ctest, find};
use crate::adapters::native::Kind;
use crate::error::{Result, bail, error};
use crate::languages::{About, Attach, Finished, Install, Language, Launch, Probe, Sighting, Step};
use crate::os::{self, Command};

const SOURCES: [&str; 6] = ["c", "cc", "cpp", "cxx", "c++", "C"];
const GET_COMPILER: &str = "Install one (`sudo apt install build-essential`), or name a built binary.";

pub struct Cpp;

impl Language for Cpp {
    fn about(&self) -> About<'_> {
        About {
            id: "cpp",
            display_name: "C/C++",
            description: "C and C++ binaries and lone source files, under lldb-dap, CodeLLDB or gdb",
            extensions: SOURCES.into_iter().chain(["h", "hh", "hpp"]).collect(),
            adapters: Kind::NAMES,
            attaches: true,
        }
    }

    fn claims(&self, words: &[String], cwd: &Path) -> bool {
        let first = Path::new(&words[0]);
        is_source(first) || ctest::is_ctest(first) || Binary::of_command(&words[0], cwd).is_some()
    }

    fn probe(&self) -> Probe {
        find::probe("cc", &format!("Without a compiler, source files cannot be started. {GET_COMPILER}"))
    }

    fn install(&self) -> Result<Install> {
        find::install()
    }

    fn launch(&self, launch: &Launch, done: &[Finished]) -> Result<Step> {
        let (path, args) = start::split(launch);
        if ctest::is_ctest(&path) && children::obstacle(launch).is_none() {
            return ctest::next(&path, args, launch, done);
        }
        if !is_source(&path) {
            return start::launch(launch, Built::new(path, args, launch));
        }
        let output = start::build_path(&launch.common, path.file_stem().unwrap_or_default())?;
        match done.first() {
            None => Ok(Step::Run(compile(&path, &output, launch)?)),
            Some(build) if build.success => start::launch(launch, Built::new(output, args, launch)),
            Some(build) => bail!(
                "{} did not compile:\n{}\nMend it. If it needs other files or flags, build it with `-g` and name the binary.",
                path.display(),
                build.stderr.trim()
            ),
        }
    }

    fn attach(&self, attach: &Attach, _done: &[Finished]) -> Result<Step> {
        start::attach(attach)
    }

    fn join(&self, launch: &Launch, sighting: &Sighting, _done: &[Finished]) -> Result<Step> {
        start::join(launch, sighting)
    }

    fn can_join(&self) -> bool {
        true
    }
}

fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| SOURCES.iter().any(|known| extension == *known))
}

fn compile(source: &Path, output: &Path, launch: &Launch) -> Result<Command> {
    let is_c = source.extension().is_some_and(|extension| extension == "c");
    let (variable, names) = if is_c { ("CC", ["cc", "gcc", "clang"]) } else { ("CXX", ["c++", "g++", "clang++"]) };
    let given = os::given_variable(&launch.env, variable);
    let cwd = &launch.common.cwd;
    let candidates = given.map_or(names.to_vec(), |name| vec![name]);
    let compiler = candidates.iter().find_map(|name| os::find_program(name, cwd, &launch.env));
    let compiler =
        compiler.ok_or_else(|| error!("No compiler named {} was found. {GET_COMPILER}", candidates.join(" or ")))?;
    let standard: &[&str] = if is_c { &[] } else { &["-std=gnu++20"] };
    let command = Command::new(compiler).args(["-g", "-O0", "-pthread"]).args(standard).arg("-o").arg(output);
    Ok(command.arg(source).arg("-lm").cwd(cwd).envs(&launch.env))
}
