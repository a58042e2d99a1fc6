//! Rust: a Cargo command, a source file or a built program.

use std::path::Path;

use super::binary::Binary;
use super::cargo::Cargo;
use super::start::{self, Built, Launched};
use super::{children, find, snap};
use crate::adapters::native::Kind;
use crate::error::{Result, bail, error};
use crate::languages::{About, Attach, Finished, Install, Language, Launch, Probe, Sighting, Step};
use crate::os::{self, Command};

pub const GET_RUST: &str = "Install Rust from https://rustup.rs, or name a built binary.";

pub struct Rust;

impl Language for Rust {
    fn about(&self) -> About<'_> {
        About {
            id: "rust",
            display_name: "Rust",
            description: "Cargo programs and tests, and Rust binaries, under lldb-dap, CodeLLDB or gdb",
            extensions: vec!["rs"],
            adapters: Kind::NAMES,
            attaches: true,
        }
    }

    fn claims(&self, words: &[String], cwd: &Path) -> bool {
        os::program_name(&words[0]) == "cargo"
            || words[0].ends_with(".rs")
            || Binary::of_command(&words[0], cwd).is_some_and(|binary| binary.is_rust)
    }

    fn probe(&self) -> Probe {
        find::probe("cargo", &format!("Without Cargo, only built binaries can be debugged. {GET_RUST}"))
    }

    fn install(&self) -> Result<Install> {
        find::install()
    }

    fn launch(&self, launch: &Launch, done: &[Finished]) -> Result<Step> {
        let (path, args) = start::split(launch);
        let is_cargo = os::program_name(&path.to_string_lossy()) == "cargo";
        if is_cargo && snap::is_in_the_way(&path, args) {
            return match done.split_first() {
                None => Ok(Step::Run(snap::find_toolchain(&path, args, launch))),
                Some((found, later)) => self.launch(&snap::with_toolchain(found, args, launch)?, later),
            };
        }
        let is_source = path.extension().is_some_and(|extension| extension == "rs");
        if is_cargo && args.iter().find(|word| !word.starts_with(['+', '-'])).is_some_and(|it| it == "nextest") {
            nextest(&path, args, launch)
        } else if is_cargo {
            Cargo::typed(path, args, launch)?.next(launch, done)
        } else if let Some(cargo) = Cargo::for_path(&path, args, launch)? {
            cargo.next(launch, done)
        } else if is_source {
            lone_file(&path, args, launch, done)
        } else {
            start::launch(launch, Built::new(path, args, launch))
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

/// It builds the tests and gives each a process, so it runs as typed.
fn nextest(cargo: &Path, args: &[String], launch: &Launch) -> Result<Step> {
    if !os::is_executable(cargo) {
        bail!("cargo was not found. {GET_RUST}");
    }
    if let Some(obstacle) = children::obstacle(launch) {
        bail!("nextest's tests cannot be debugged, because {obstacle}. Use `cargo test`.");
    }
    let mut command = Command::new(cargo).args(args).cwd(&launch.common.cwd).envs(&launch.env);
    for name in start::ONE_TEST_AT_A_TIME.into_iter().filter(|name| os::variable(&launch.env, name).is_none()) {
        command = command.env(name, "1");
    }
    start::launch_through(launch, command, Launched { first: Path::new(""), idle: &[], suites: 1, ctest: None })
}

fn lone_file(source: &Path, args: &[String], launch: &Launch, done: &[Finished]) -> Result<Step> {
    let cwd = &launch.common.cwd;
    let stem = source.file_stem().unwrap_or_default().to_string_lossy();
    let name = stem.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    let output = start::build_path(&launch.common, &name)?;
    match done.first() {
        None => {
            let rustc =
                os::find_program("rustc", cwd, &launch.env).ok_or_else(|| error!("rustc was not found. {GET_RUST}"))?;
            let command = Command::new(rustc).args(["--edition=2021", "-g", "--crate-name", &name, "-o"]).arg(output);
            Ok(Step::Run(command.arg(source).cwd(cwd).envs(&launch.env)))
        }
        Some(build) if build.success => start::launch(launch, Built::new(output, args, launch)),
        Some(build) => bail!("{} did not compile:\n{}", source.display(), build.stderr.trim()),
    }
}
