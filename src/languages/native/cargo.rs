//! Builds what `cargo run` or `cargo test` would run, and finds the binary, its arguments and its environment.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::binary::Binary;
use super::children;
use super::rust::GET_RUST;
use super::start::{self, Built, Launched};
use crate::error::{Result, bail, error};
use crate::languages::{Finished, Launch, Step};
use crate::os::{self, Addition, Command};

/// Cargo's options that take the next word.
const VALUED: [&str; 19] = [
    "-p",
    "--package",
    "--exclude",
    "--bin",
    "--example",
    "--test",
    "--bench",
    "-F",
    "--features",
    "--target",
    "--target-dir",
    "--manifest-path",
    "--profile",
    "-j",
    "--jobs",
    "--config",
    "--color",
    "-Z",
    "--message-format",
];

/// How the options that choose targets begin.
const SELECTORS: [&str; 6] = ["--lib", "--bin", "--example", "--test", "--bench", "--all-targets"];

/// As variables, these yield to the user's own flags. A captured panic message would come too late, and the stop has the
/// stack already.
const TEST_ENV: [(&str, &str); 3] = [("RUST_TEST_NOCAPTURE", "1"), ("RUST_TEST_THREADS", "1"), ("RUST_BACKTRACE", "0")];

pub struct Cargo {
    program: PathBuf,
    /// A toolchain's `+name`, if any.
    toolchain: Option<String>,
    options: Vec<String>,
    /// For the program; for a test binary, the filters too.
    args: Vec<String>,
    tests: bool,
    cwd: PathBuf,
    /// The source file that was named in place of a command.
    source: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Artifact {
    executable: PathBuf,
    manifest_path: PathBuf,
    target: Target,
    profile: Profile,
}

#[derive(Deserialize)]
struct BuildScript {
    linked_paths: Vec<String>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
    src_path: PathBuf,
}

#[derive(Deserialize)]
struct Profile {
    test: bool,
    opt_level: String,
}

#[derive(Default, Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
    manifest_path: PathBuf,
    default_run: Option<String>,
}

impl Cargo {
    pub fn typed(program: PathBuf, words: &[String], launch: &Launch) -> Result<Self> {
        if !os::is_executable(&program) {
            bail!("cargo was not found. {GET_RUST}");
        }
        let mut words = words.iter().cloned().peekable();
        let toolchain = words.next_if(|word| word.starts_with('+'));
        let (mut verb, mut options, mut args) = (None, vec![], vec![]);
        while let Some(word) = words.next() {
            match word.as_str() {
                "--" => args.extend(words.by_ref()),
                "--doc" => {
                    bail!("Doctests are built and removed by rustdoc. Copy the example into a #[test] to debug it.")
                }
                "--no-run" => {}
                "--message-format" | "--color" => drop(words.next()),
                _ if word.starts_with("--message-format=") || word.starts_with("--color=") => {}
                _ if VALUED.contains(&word.as_str()) => options.extend([word].into_iter().chain(words.next())),
                _ if word.starts_with('-') => options.push(word),
                _ if verb.is_none() => verb = Some(word),
                _ if matches!(verb.as_deref(), Some("run" | "r")) => {
                    args.extend([word].into_iter().chain(words.by_ref()))
                }
                _ => args.push(word),
            }
        }
        let tests = match verb.as_deref().unwrap_or_default() {
            "run" | "r" => false,
            "test" | "t" => true,
            other => {
                bail!(
                    "`cargo {other}` starts nothing to debug. Use `cargo run`, `cargo test` or `cargo nextest run`, or name a binary."
                )
            }
        };
        Ok(Self { program, toolchain, options, args, tests, cwd: launch.common.cwd.clone(), source: None })
    }

    /// For a manifest, a package's folder, or a source file in one of the folders that Cargo builds.
    pub fn for_path(path: &Path, args: &[String], launch: &Launch) -> Result<Option<Self>> {
        let is_source = path.extension().is_some_and(|extension| extension == "rs");
        if !is_source && !path.is_dir() && !path.ends_with("Cargo.toml") {
            return Ok(None);
        }
        let Some(package) = path.ancestors().find(|folder| folder.join("Cargo.toml").is_file()) else {
            return Ok(None);
        };
        let inside = path.strip_prefix(package).unwrap_or(path).with_extension("");
        let parts: Vec<_> = inside.iter().filter_map(|part| part.to_str()).collect();
        let options = match parts.as_slice() {
            _ if !is_source => vec![],
            ["src", "bin", name, ..] => vec!["--bin", name],
            ["examples", name, ..] => vec!["--example", name],
            ["tests", name] | ["tests", name, "main"] => vec!["--test", name],
            ["src", ..] | [_] => vec![],
            _ => return Ok(None),
        };
        let given = launch.common.executable.as_deref().filter(|given| os::program_name(given) == "cargo");
        let program = os::find_program(given.unwrap_or("cargo"), package, &launch.env);
        Ok(Some(Self {
            program: program.ok_or_else(|| error!("cargo was not found. {GET_RUST}"))?,
            toolchain: None,
            tests: options.first() == Some(&"--test"),
            options: options.into_iter().map(str::to_owned).collect(),
            args: args.to_vec(),
            cwd: package.to_owned(),
            source: is_source.then(|| path.to_owned()),
        }))
    }

    pub fn next(&self, launch: &Launch, done: &[Finished]) -> Result<Step> {
        let mut step = self.next_step(launch, done)?;
        if let (Step::Start(plan), Some(build), Some(_)) = (&mut step, done.first(), &launch.common.observe)
            && artifacts(build).iter().any(|artifact| artifact.profile.opt_level != "0")
        {
            let warning = "The profile is optimized, so functions that were inlined are missing. Set `opt-level = 0`.";
            plan.warnings.push(warning.into());
        }
        Ok(step)
    }

    /// The steps are the build, the packages' metadata, where the standard library is if a binary loads it, and for tests
    /// a listing from each binary if there are several.
    fn next_step(&self, launch: &Launch, done: &[Finished]) -> Result<Step> {
        let [build, metadata, later @ ..] = done else {
            return match done.first() {
                None => Ok(Step::Run(self.build(launch))),
                Some(build) if build.success => Ok(Step::Run(self.metadata(launch))),
                Some(build) => bail!("The Cargo build failed:\n{}", errors(&build.stderr)),
            };
        };
        let packages = serde_json::from_str::<Metadata>(&metadata.stdout).unwrap_or_default().packages;
        let mut artifacts = artifacts(build);
        artifacts.sort_by(|one, other| one.target.src_path.cmp(&other.target.src_path));
        let candidates: Vec<&Artifact> =
            artifacts.iter().filter(|artifact| artifact.profile.test == self.tests).collect();
        let loads_std = candidates.iter().any(|it| Binary::read(&it.executable).is_ok_and(|binary| binary.loads_std));
        let Some((std_folder, listings)) = later.split_at_checked(loads_std.into()) else {
            return Ok(Step::Run(self.find_std(launch)));
        };
        let libraries = linked_folders(build).into_iter().chain(std_folder.iter().map(|it| it.stdout.trim().into()));
        let libraries: Vec<PathBuf> = libraries.collect();
        let built = |artifact: &Artifact| {
            let mut built = self.built(artifact, &artifacts, &packages, launch);
            built.env = os::with_additions(&built.env, &library_path(artifact, &libraries));
            built
        };
        if !self.tests {
            return start::launch(launch, built(self.choose_program(candidates, &packages)?));
        }
        if candidates.len() > 1
            && let Some(unlisted) = candidates.get(listings.len())
        {
            let Built { path, cwd, env, .. } = built(unlisted);
            let list = Command::new(path).args(&self.args).args(["--list", "--format=terse"]);
            return Ok(Step::Run(list.cwd(&cwd).envs(&env)));
        }
        let has_tests = |index: &usize| {
            listings.get(*index).is_none_or(|list| list.stdout.lines().any(|line| line.ends_with(": test")))
        };
        let mut matching: Vec<&Artifact> =
            (0..candidates.len()).filter(has_tests).map(|index| candidates[index]).collect();
        if matching.is_empty() {
            bail!("No test matches `{}`. `cargo test -- --list` shows their names.", self.args.join(" "));
        }
        let obstacle = children::obstacle(launch);
        if let ([first, _, ..], None) = (matching.as_slice(), obstacle) {
            let idle = (0..candidates.len()).filter(|index| !has_tests(index));
            let idle: Vec<_> = idle.map(|index| candidates[index].executable.as_path()).collect();
            let launched = Launched { first: &first.executable, idle: &idle, suites: matching.len(), ctest: None };
            return start::launch_through(launch, self.run_tests(launch), launched);
        }
        // The binary whose own source has a breakpoint is the likeliest to be meant.
        matching.sort_by_key(|artifact| !launch.common.breakpoint_files.contains(&artifact.target.src_path));
        let mut step = start::launch(launch, built(matching[0]))?;
        if let (Step::Start(plan), [first, others @ ..], Some(obstacle)) = (&mut step, matching.as_slice(), obstacle)
            && !others.is_empty()
        {
            let (first, others) = (selector(first), selectors(others));
            let warning =
                format!("Only the tests of `{first}` run, because {obstacle}. For the others, add: {others}.");
            plan.warnings.push(warning);
        }
        Ok(step)
    }

    fn command(&self, launch: &Launch) -> Command {
        Command::new(&self.program).args(&self.toolchain).cwd(&self.cwd).envs(&launch.env)
    }

    fn build(&self, launch: &Launch) -> Command {
        let verb: &[&str] = if self.tests { &["test", "--no-run"] } else { &["build"] };
        let format = ["--message-format=json-render-diagnostics", "--color=never"];
        self.command(launch).args(verb).args(format).args(&self.options)
    }

    /// Cargo itself runs several test binaries, so that their order and the exit code are its own.
    fn run_tests(&self, launch: &Launch) -> Command {
        let selects = |word: &String| SELECTORS.iter().any(|start| word.starts_with(start));
        let without_doctests = (!self.options.iter().any(selects)).then_some("--tests");
        let mut command = self.command(launch).args(["test", "--color=never"]).args(without_doctests);
        command.env.splice(0..0, TEST_ENV.map(|(name, value)| (name.to_owned(), Some(value.to_owned()))));
        command.args(&self.options).arg("--").args(&self.args)
    }

    fn metadata(&self, launch: &Launch) -> Command {
        let manifest = start::value_of(&self.options, "--manifest-path").map(|path| format!("--manifest-path={path}"));
        self.command(launch).args(["metadata", "--no-deps", "--offline", "--format-version=1"]).args(manifest)
    }

    fn find_std(&self, launch: &Launch) -> Command {
        let beside = Some(self.program.with_file_name("rustc")).filter(|path| os::is_executable(path));
        let rustc = os::variable(&launch.env, "RUSTC").map(PathBuf::from).or(beside).unwrap_or_else(|| "rustc".into());
        let target = start::value_of(&self.options, "--target").map(|target| format!("--target={target}"));
        Command::new(rustc)
            .args(&self.toolchain)
            .arg("--print=target-libdir")
            .args(target)
            .cwd(&self.cwd)
            .envs(&launch.env)
    }

    fn choose_program<'a>(&self, mut candidates: Vec<&'a Artifact>, packages: &[Package]) -> Result<&'a Artifact> {
        let is_named = |artifact: &&Artifact| self.source.as_ref() == Some(&artifact.target.src_path);
        let is_default = |artifact: &&Artifact| {
            package_of(artifact, packages)
                .is_some_and(|package| package.default_run.as_ref() == Some(&artifact.target.name))
        };
        if let Some(chosen) = candidates.iter().copied().find(is_named) {
            return Ok(chosen);
        }
        if candidates.iter().any(is_default) {
            candidates.retain(is_default);
        }
        match candidates.as_slice() {
            [] => bail!(
                "The package has no binary to run. Debug its tests with `cargo test NAME`, or add `--example NAME`."
            ),
            [only] => Ok(only),
            several => bail!("Cargo has several binaries to run. Add one of: {}.", selectors(several)),
        }
    }

    /// With the working directory and the variables that Cargo would give it.
    fn built(&self, artifact: &Artifact, all: &[Artifact], packages: &[Package], launch: &Launch) -> Built {
        let mut built = Built::new(artifact.executable.clone(), &self.args, launch);
        let folder = artifact.manifest_path.parent().unwrap_or(&self.cwd);
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let mut set = |name: &str, value: String| built.env.insert(0, (name.to_owned(), value));
        set("CARGO", text(&self.program));
        set("CARGO_MANIFEST_DIR", text(folder));
        set("CARGO_MANIFEST_PATH", text(&artifact.manifest_path));
        if let Some(package) = package_of(artifact, packages) {
            set("CARGO_PKG_NAME", package.name.clone());
            set("CARGO_PKG_VERSION", package.version.clone());
        }
        if self.tests {
            for binary in all.iter().filter(|other| !other.profile.test && other.target.kind == ["bin"]) {
                set(&format!("CARGO_BIN_EXE_{}", binary.target.name), text(&binary.executable));
            }
            TEST_ENV.into_iter().for_each(|(name, value)| set(name, value.into()));
            built.cwd = folder.to_owned();
        }
        built
    }
}

/// Those that are executables.
fn artifacts(build: &Finished) -> Vec<Artifact> {
    build.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// Where build scripts have told the linker to look.
fn linked_folders(build: &Finished) -> Vec<PathBuf> {
    let scripts = build.stdout.lines().filter_map(|line| serde_json::from_str::<BuildScript>(line).ok());
    let paths = scripts.flat_map(|script| script.linked_paths);
    paths.map(|path| path.split_once('=').map_or(&*path, |(_kind, path)| path).into()).collect()
}

/// Cargo lets a binary load the libraries in its profile's folder, those that build scripts put there, and Rust's own.
fn library_path(artifact: &Artifact, others: &[PathBuf]) -> Vec<Addition> {
    let Some(profile) = artifact.executable.ancestors().find(|folder| folder.join("deps").is_dir()) else {
        return vec![];
    };
    let is_searched = |folder: &&PathBuf| folder.starts_with(profile) || folder.iter().any(|part| part == "rustlib");
    let folders = others.iter().filter(is_searched).cloned().chain([profile.to_owned(), profile.join("deps")]);
    folders.map(|folder| Addition::folder(os::LIBRARY_PATH, &folder)).collect()
}

fn package_of<'a>(artifact: &Artifact, packages: &'a [Package]) -> Option<&'a Package> {
    packages.iter().find(|package| package.manifest_path == artifact.manifest_path)
}

/// The options that make Cargo build this target alone.
fn selector(artifact: &Artifact) -> String {
    let Target { name, kind, .. } = &artifact.target;
    match kind.first().map(String::as_str) {
        Some(kind @ ("bin" | "test" | "example" | "bench")) => format!("--{kind} {name}"),
        _ => format!("--lib (of {name})"),
    }
}

fn selectors(artifacts: &[&Artifact]) -> String {
    artifacts.iter().map(|artifact| selector(artifact)).collect::<Vec<_>>().join(", ")
}

/// Cargo's words from the first error on, without the progress and the warnings before it.
fn errors(stderr: &str) -> &str {
    let first = if stderr.starts_with("error") { 0 } else { stderr.find("\nerror").unwrap_or(0) };
    stderr[first..].trim()
}
