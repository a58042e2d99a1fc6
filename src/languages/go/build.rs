//! From `go run`, `go test` or a path to a binary that Delve can debug, built outside the user's tree.

use std::env::consts::EXE_EXTENSION;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{GET_GO, is_named, join};
use crate::error::{Result, bail, error};
use crate::languages::{Finished, Launch, Program};
use crate::os::{self, Command};

/// The flags of `go build` that take a value.
const BUILD_VALUES: &str = "C asmflags buildmode compiler gccgoflags gcflags installsuffix ldflags mod modfile \
    overlay p pgo pkgdir tags toolexec vet";
/// The flags of `go test` that belong to the test binary: those with a value, and those without.
const TEST_VALUES: &str = "bench benchtime blockprofile blockprofilerate count cpu cpuprofile list memprofile \
    memprofilerate mutexprofile mutexprofilefraction outputdir parallel run shuffle skip timeout trace";
const TEST_SWITCHES: &str = "benchmem failfast fullpath short v";
/// Flags that rewrite the source, hide its paths or do not run one plain binary.
const DROPPED_VALUES: &str = "covermode coverpkg coverprofile exec fuzz fuzztime o";
const DROPPED_SWITCHES: &str = "c cover json trimpath";
const BUILD_SWITCHES: &str = "a asan buildvcs linkshared modcacherw msan race work x";

pub enum Progress {
    Run(Command),
    Built(Built),
    /// The tests of several packages, which this command of the go tool builds and runs.
    Packages(Command),
}

pub struct Built {
    pub binary: PathBuf,
    pub args: Vec<String>,
    pub cwd: PathBuf,
    /// The `go` that built the binary, or else the binary.
    pub runtime: PathBuf,
    pub warnings: Vec<String>,
    /// It counts how often each block of the user's code runs.
    pub has_counters: bool,
}

#[derive(Debug, Default)]
struct Job {
    test: bool,
    /// Where `go` runs.
    folder: PathBuf,
    flags: Vec<String>,
    /// Packages or files.
    targets: Vec<String>,
    args: Vec<String>,
    dropped: Vec<String>,
}

pub fn advance(launch: &Launch, done: &[Finished]) -> Result<Progress> {
    let Launch { common, program, env } = launch;
    let mut go = common.executable.as_deref().filter(|given| is_named(given, "go")).unwrap_or("go");
    let mut cwd = common.cwd.clone();
    let mut job = match program {
        Program::Command(words) if is_named(&words[0], "go") => {
            go = if words[0] == "go" { go } else { &words[0] };
            let job = Job::parse(&words[1..], &cwd)?;
            cwd.clone_from(&job.folder);
            job
        }
        Program::Command(words) if words[0].ends_with(".go") => Job::of_source(&cwd.join(&words[0]), &words[1..]),
        Program::Script { path, args } if path.is_dir() || path.extension().is_some_and(|end| end == "go") => {
            Job::of_source(path, args)
        }
        Program::Command(words) => return prebuilt(&words[0], &words[1..], launch),
        Program::Script { path, args } => return prebuilt(&path.to_string_lossy(), args, launch),
    };
    job.test |= common.options.get("mode").is_some_and(|mode| mode == "test");
    let build_flags: Vec<String> = match common.options.get("buildFlags") {
        Some(Value::String(flags)) => flags.split_whitespace().map(str::to_owned).collect(),
        Some(Value::Array(flags)) => flags.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
        Some(_) => bail!("buildFlags must be a string or a list of strings."),
        None => vec![],
    };
    job.flags.extend(build_flags.clone());

    let go = os::find_program(go, &common.cwd, env).ok_or_else(|| error!("Cannot find {go}. {GET_GO}"))?;
    let folder = os::real_path(&job.folder).map_err(|cause| error!("{}: {cause}", job.folder.display()))?;
    // A go tool that is ended midway leaves its work folder behind.
    let tool = || {
        let tool = Command::new(&go).cwd(&folder).env("PWD", &folder).env("GOTMPDIR", &common.scratch);
        tool.envs(env).env("GOPROXY", "off")
    };
    let list = |job: &Job, options: &[&str]| {
        let flags = job.flags.iter().filter(|flag| !flag.starts_with("-vet"));
        Ok(Progress::Run(tool().arg("list").args(options).args(flags).args(&job.targets)))
    };
    let warnings: Vec<String> =
        job.dropped.iter().map(|flag| format!("-{flag} does not work under a debugger, and was left out.")).collect();
    let mut done = done.iter();
    if job.test {
        let Some(listed) = done.next() else {
            return list(&job, &["-f", "{{if or .TestGoFiles .XTestGoFiles}}{{.Dir}}{{end}}"]);
        };
        let packages = job.narrow(succeeded(listed)?.lines().map(Path::new).collect(), launch);
        if let Program::Command(words) = program
            && packages.len() > 1
            && join::is_possible(launch)
        {
            let verb = words.iter().position(|word| word == "test").unwrap_or_default();
            let tool = Command::new(&go).args(&words[1..=verb]).args(&build_flags).args(&words[verb + 1..]);
            return Ok(Progress::Packages(tool.cwd(&common.cwd).envs(env).env("GOPROXY", "off")));
        }
        // A test runs in its package's folder.
        cwd = job.only_package(&packages)?;
        if !job.targets.iter().any(|target| target.ends_with(".go")) {
            job.targets = vec![cwd.display().to_string()];
        }
    }
    let binary = common.scratch.join(if job.test { "main.test" } else { "main" }).with_added_extension(EXE_EXTENSION);
    let build = |more: &[&str]| {
        let verb: &[&str] = if job.test { &["test", "-c"] } else { &["build"] };
        let tool = tool().args(verb).args(&job.flags).args(more).args(["-gcflags=all=-N -l", "-trimpath=false", "-o"]);
        Ok(Progress::Run(tool.arg(&binary).args(&job.targets)))
    };
    let mut has_counters = false;
    if common.observe.as_ref().is_some_and(|observe| observe.coverage || observe.calls.is_some()) {
        let Some(listed) = done.next() else {
            let format = "{{if not .Standard}}{{.Dir}}\t{{.ImportPath}}{{end}}";
            return list(&job, &["-e", "-deps", if job.test { "-test" } else { "-test=false" }, "-f", format]);
        };
        let Some(built) = done.next() else {
            // Atomic counters are the only ones that lose no call when goroutines race.
            return build(&["-cover", "-covermode=atomic", &format!("-coverpkg={}", own_packages(&listed.stdout))]);
        };
        has_counters = built.success;
    }
    if !has_counters {
        let Some(built) = done.next() else { return build(&[]) };
        succeeded(built)?;
    }
    if !os::is_executable(&binary) {
        bail!("{} is not a main package. Name one that is, or use `go test`.", job.targets.join(" "));
    }
    Ok(Progress::Built(Built { binary, cwd, runtime: go, warnings, args: job.args, has_counters }))
}

/// What the step printed.
fn succeeded(step: &Finished) -> Result<&str> {
    if !step.success {
        let offline = step.stderr.contains("GOPROXY=off");
        let fix = if offline { "\nThe debugger downloads nothing: run `go mod download` first." } else { "" };
        bail!("The Go build failed:\n{}{fix}", format!("{}{}", step.stdout, step.stderr).trim_end());
    }
    Ok(&step.stdout)
}

/// The import paths, with commas between them, of the listed packages that are neither downloaded nor vendored. The copy
/// of a package that is compiled for a test has a remark after its path.
fn own_packages(listed: &str) -> String {
    let packages = listed.lines().filter_map(|line| line.split_once('\t'));
    let own = packages.filter(|(folder, path)| !folder.contains("@v") && !folder.ends_with(&format!("/vendor/{path}")));
    own.map(|(_, path)| path)
        .filter(|path| !path.contains(' ') && !path.ends_with(".test"))
        .collect::<Vec<_>>()
        .join(",")
}

fn prebuilt(name: &str, args: &[String], launch: &Launch) -> Result<Progress> {
    let cwd = launch.common.cwd.clone();
    let binary = os::find_program(name, &cwd, &launch.env).ok_or_else(|| {
        error!("{name} is not an executable file. Give a Go binary, a .go file, `go run …` or `go test …`.")
    })?;
    Ok(Progress::Built(Built {
        runtime: binary.clone(),
        binary,
        args: args.to_vec(),
        cwd,
        warnings: vec![],
        has_counters: false,
    }))
}

fn is_among(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|known| known == name)
}

/// The texts of the files in `folder` whose names end with `ending`.
fn sources(folder: &Path, ending: &str) -> impl Iterator<Item = String> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(move |path| path.to_string_lossy().ends_with(ending)).filter_map(|path| fs::read_to_string(path).ok())
}

impl Job {
    /// A file stands for its package, unless it is one of several programs in a folder, or in no module.
    fn of_source(path: &Path, args: &[String]) -> Self {
        let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
        let test = path.to_string_lossy().ends_with("_test.go");
        let in_module = folder.ancestors().any(|above| above.join("go.mod").is_file());
        let programs = sources(folder, ".go").filter(|text| text.contains("\nfunc main()")).count();
        let whole = path.is_dir() || (in_module && (test || programs <= 1));
        let name = path.file_name().filter(|_| !whole).map_or(".".into(), |name| name.to_string_lossy().into_owned());
        Self { test, folder: folder.to_owned(), targets: vec![name], args: args.to_vec(), ..Self::default() }
    }

    /// `words` follow `go`.
    fn parse(words: &[String], cwd: &Path) -> Result<Self> {
        let mut job = Self { folder: cwd.to_owned(), ..Self::default() };
        let mut words = words.iter().peekable();
        if words.next_if(|word| *word == "-C").is_some() {
            job.folder.extend(words.next());
        }
        job.test = match words.next().map(String::as_str) {
            Some("run") => false,
            Some("test") => true,
            _ => bail!("Of the go commands, only `go run` and `go test` can be debugged. Give one, or a built binary."),
        };
        while let Some(word) = words.next() {
            let Some(flag) = word.strip_prefix('-').map(|flag| flag.trim_start_matches('-')) else {
                job.targets.push(word.clone());
                if job.test || word.ends_with(".go") && words.peek().is_some_and(|next| next.ends_with(".go")) {
                    continue;
                }
                break;
            };
            let (name, value) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
            let name = name.strip_prefix("test.").unwrap_or(name);
            let takes_value = [BUILD_VALUES, TEST_VALUES, DROPPED_VALUES].iter().any(|names| is_among(names, name));
            let value = value.or_else(|| words.next_if(|_| takes_value).map(String::as_str));
            let spelt = value.map_or(name.to_owned(), |value| format!("{name}={value}"));
            match name {
                "args" => break,
                "C" => job.folder.extend(value),
                _ if is_among(DROPPED_VALUES, name) || is_among(DROPPED_SWITCHES, name) => {
                    job.dropped.push(name.into())
                }
                _ if !job.test || is_among(BUILD_VALUES, name) || is_among(BUILD_SWITCHES, name) => {
                    job.flags.push(format!("-{spelt}"));
                }
                _ if is_among(TEST_VALUES, name) || is_among(TEST_SWITCHES, name) => {
                    job.args.push(format!("-test.{spelt}"));
                }
                // As for `go test`, an unknown flag is the test's own, and so is a plain word after it.
                _ => {
                    job.args.push(word.clone());
                    job.args.extend(words.next_if(|next| value.is_none() && !next.starts_with('-')).cloned());
                }
            }
        }
        job.args.extend(words.cloned());
        if !job.test && job.targets.is_empty() {
            bail!("`go run` needs a package or files, as in `go run .`");
        }
        Ok(job)
    }

    /// Of several packages' folders, a test's name may single one out. Where only one can be debugged, so may the
    /// breakpoints.
    fn narrow<'a>(&self, mut packages: Vec<&'a Path>, launch: &Launch) -> Vec<&'a Path> {
        let common = &launch.common;
        let pattern = self.args.iter().rev().find_map(|arg| arg.strip_prefix("-test.run="));
        let observed = common.observe.as_ref().and_then(|observe| observe.test.as_deref());
        let has_test = |folder: &Path, pattern: Option<&str>| {
            let name = pattern.and_then(|pattern| pattern.split('/').next()).map(|name| name.trim_matches(['^', '$']));
            let defines = |line: &str| line.starts_with("func Test") && name.is_some_and(|name| line.contains(name));
            sources(folder, "_test.go").any(|text| text.lines().any(defines))
        };
        let has_breakpoint = |folder: &Path| {
            let mut files = common.breakpoint_files.iter().flat_map(os::real_path);
            !join::is_possible(launch) && files.any(|file| file.parent() == Some(folder))
        };
        let is_run = |folder: &Path| has_test(folder, pattern);
        let is_observed = |folder: &Path| has_test(folder, observed);
        for test in [&is_run as &dyn Fn(&Path) -> bool, &is_observed, &has_breakpoint] {
            if packages.len() > 1 && packages.iter().any(|folder| test(folder)) {
                packages.retain(|folder| test(folder));
            }
        }
        packages
    }

    fn only_package(&self, packages: &[&Path]) -> Result<PathBuf> {
        match packages {
            [] => bail!("There are no test files in {:?}. Name a package that has some.", self.targets.join(" ")),
            [only] => Ok(only.to_path_buf()),
            _ => {
                let names: Vec<_> = packages.iter().take(20).map(|folder| folder.to_string_lossy()).collect();
                bail!("Only one package's tests can be debugged at a time here. Name one of: {}", names.join(", "))
            }
        }
    }
}
