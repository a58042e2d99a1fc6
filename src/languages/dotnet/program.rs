//! Works out which assembly to debug, and builds its project first if need be.

use std::path::{Path, PathBuf};

use crate::error::{Result, bail, error};
use crate::languages::{Finished, Launch, Program};
use crate::os::{self, Command};

const PROJECTS: [&str; 3] = ["csproj", "fsproj", "vbproj"];
/// The options of `dotnet run` that `dotnet build` takes too, each with a value.
const BUILD_OPTIONS: [&str; 12] = [
    "-c",
    "--configuration",
    "-f",
    "--framework",
    "-r",
    "--runtime",
    "-a",
    "--arch",
    "--os",
    "-p",
    "--property",
    "--artifacts-path",
];
/// The same without a value.
const BUILD_SWITCHES: [&str; 4] = ["--sc", "--self-contained", "--no-self-contained", "--no-dependencies"];
/// These change nothing in the program.
const NEEDLESS_SWITCHES: [&str; 8] = [
    "--no-restore",
    "--no-build",
    "--no-launch-profile",
    "--no-cache",
    "--interactive",
    "--disable-build-servers",
    "--force",
    "--tl",
];

pub struct Target {
    pub host: PathBuf,
    pub assembly: PathBuf,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
}

pub enum Next {
    Build(Command),
    Run(Target),
}

/// What a launch names: an assembly, a project or its folder, with the words for the build and for the program.
#[derive(Default)]
struct Named {
    path: PathBuf,
    build: Vec<String>,
    args: Vec<String>,
    env: Vec<(String, String)>,
}

pub fn is_host(word: &str) -> bool {
    os::program_name(word) == "dotnet"
}

pub fn host(name: &str, cwd: &Path, env: &[(String, String)]) -> Result<PathBuf> {
    os::find_program(name, cwd, env)
        .ok_or_else(|| error!("{name} was not found. Install the .NET SDK from https://dot.net and put it on PATH."))
}

pub fn resolve(launch: &Launch, done: &[Finished]) -> Result<Next> {
    let cwd = &launch.common.cwd;
    let (name, named) = match &launch.program {
        Program::Command(words) if is_host(&words[0]) => (words[0].as_str(), parse_command(&words[1..])?),
        Program::Command(words) => ("dotnet", parse_command(words)?),
        Program::Script { path, args } => {
            ("dotnet", Named { path: assembly_or_project(path)?, args: args.clone(), ..Named::default() })
        }
    };
    let host =
        host(launch.common.executable.as_deref().filter(|name| is_host(name)).unwrap_or(name), cwd, &launch.env)?;
    let path: PathBuf = cwd.join(named.path).components().collect();
    let assembly = match done.first() {
        _ if has_extension(&path, &["dll"]) => path,
        // Restoring would download packages, and build servers would outlive the run.
        None => {
            let flags = ["--no-restore", "--nologo", "-p:UseSharedCompilation=false"];
            let build = Command::new(host).arg("build").arg(path).args(flags).args(named.build);
            // With `-nodeReuse:false` in its place, a lone source file would be taken for a project.
            return Ok(Next::Build(build.env("MSBUILDDISABLENODEREUSE", "1").cwd(cwd).envs(&launch.env)));
        }
        Some(build) => built_assembly(build)?,
    };
    if !assembly.is_file() {
        bail!("{} does not exist. Build it with `dotnet build`.", assembly.display());
    }
    Ok(Next::Run(Target { host, assembly, args: named.args, env: named.env }))
}

/// `words` are those after `dotnet`.
fn parse_command(words: &[String]) -> Result<Named> {
    let mut named = Named::default();
    let mut words = words.iter().cloned();
    match words.next().as_deref() {
        Some("exec") => return parse_command(&words.collect::<Vec<_>>()),
        Some(assembly) if assembly.ends_with(".dll") => named.path = assembly.into(),
        Some("run") => parse_run(&mut words, &mut named)?,
        Some(file) if file.ends_with(".cs") => {
            named.path = file.into();
            parse_run(&mut words, &mut named)?;
        }
        Some("test") => bail!(
            "`dotnet test` runs tests in a process of its own. Run it yourself with VSTEST_HOST_DEBUG=1, \
             then call attach_to_process with the processId that it prints."
        ),
        _ => bail!("This is not a .NET program that can be debugged. Use `dotnet App.dll` or `dotnet run`."),
    }
    named.args.extend(words);
    Ok(named)
}

/// Reads up to `--`. An option's value is the next word, or follows `=` or `:`.
fn parse_run(words: &mut impl Iterator<Item = String>, named: &mut Named) -> Result<()> {
    while let Some(word) = words.next().filter(|word| word != "--") {
        let (option, attached) =
            word.split_once(['=', ':']).map_or((&*word, None), |(name, value)| (name, Some(value)));
        let mut value = || attached.map(str::to_owned).or_else(|| words.next()).unwrap_or_default();
        match option {
            "--project" | "--file" => named.path = value().into(),
            "-lp" | "--launch-profile" => bail!("Launch profiles are not applied. Give its variables in env."),
            // A quiet build would not name the assembly.
            "-v" | "--verbosity" => drop(value()),
            "-e" | "--environment" => {
                let pair = value();
                let (name, value) = pair.split_once('=').unwrap_or((&pair, ""));
                named.env.push((name.into(), value.into()));
            }
            _ if BUILD_OPTIONS.contains(&option) => named.build.extend([option.to_owned(), value()]),
            _ if BUILD_SWITCHES.contains(&option) => named.build.push(word),
            _ if NEEDLESS_SWITCHES.contains(&option) => {}
            _ if word.ends_with(".cs") && named.args.is_empty() && named.path == Path::new("") => {
                named.path = word.into()
            }
            _ => named.args.push(word),
        }
    }
    Ok(())
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|wanted| found == *wanted))
}

/// An assembly or a project as it is; for a native launcher, its assembly; for a source file, the nearest project.
fn assembly_or_project(path: &Path) -> Result<PathBuf> {
    if has_extension(path, &["dll"]) || has_extension(path, &PROJECTS) {
        return Ok(path.to_owned());
    }
    let beside = [PathBuf::from(format!("{}.dll", path.display())), path.with_extension("dll")];
    let launched = beside.into_iter().find(|dll| !has_extension(path, &["cs", "fs", "vb"]) && dll.is_file());
    let mut nearby = path.ancestors().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
    launched
        .or_else(|| nearby.find(|file| has_extension(&file.path(), &PROJECTS)).map(|file| file.path()))
        .ok_or_else(|| error!("{} belongs to no project. Give the built .dll or the project file.", path.display()))
}

/// MSBuild prints `Name -> path` for each project, and the one that was asked for comes last.
fn built_assembly(build: &Finished) -> Result<PathBuf> {
    let output = format!("{}{}", build.stdout, build.stderr);
    if !build.success {
        let advice = if output.contains("NETSDK1004") { "\nRun `dotnet restore` on it first." } else { "" };
        bail!("The build failed:\n{}{advice}", output.trim());
    }
    let mut outputs = build.stdout.lines().filter_map(|line| Some(line.split_once(" -> ")?.1.trim()));
    let last = outputs.rfind(|path| path.ends_with(".dll"));
    last.map(PathBuf::from)
        .ok_or_else(|| error!("The build names no assembly. Give the .dll itself.\n{}", output.trim()))
}
