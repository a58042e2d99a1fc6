//! Works out which assembly to debug, and with what arguments, variables and folder.

use std::path::{Path, PathBuf};

use super::command::{self, ProfileChoice, Run, Typed};
use super::{build, profile};
use crate::error::{Result, bail, error};
use crate::languages::{Finished, Launch, Program};
use crate::os::{self, Command};

const PROJECTS: [&str; 3] = ["csproj", "fsproj", "vbproj"];

pub struct Target {
    pub host: PathBuf,
    pub assembly: PathBuf,
    pub args: Vec<String>,
    /// These beat the launch's own.
    pub env: Vec<(String, String)>,
    pub cwd: PathBuf,
    pub is_optimized: bool,
}

pub enum Next<T> {
    Build(Command),
    Ready(T),
}

pub fn is_host(word: &str) -> bool {
    os::program_name(word) == "dotnet"
}

pub fn host(name: &str, cwd: &Path, env: &[(String, String)]) -> Result<PathBuf> {
    os::find_program(name, cwd, env)
        .ok_or_else(|| error!("{name} was not found. Install the .NET SDK from https://dot.net and put it on PATH."))
}

pub fn resolve(launch: &Launch, done: &[Finished]) -> Result<Next<Target>> {
    let cwd = &launch.common.cwd;
    let (name, typed) = match &launch.program {
        Program::Command(words) if is_host(&words[0]) => (words[0].as_str(), command::parse(&words[1..])?),
        Program::Command(words) => ("dotnet", command::parse(words)?),
        Program::Script { path, args } => ("dotnet", of_script(path, args.clone())?),
    };
    let host =
        host(launch.common.executable.as_deref().filter(|name| is_host(name)).unwrap_or(name), cwd, &launch.env)?;
    let next = match typed {
        Typed::Assembly { path, args } => {
            let assembly = cwd.join(path).components().collect();
            Next::Ready(Target { host, assembly, args, env: vec![], cwd: cwd.clone(), is_optimized: false })
        }
        Typed::Run(run) => of_run(host, run, launch, done)?,
    };
    match next {
        Next::Ready(target) if !target.assembly.is_file() => {
            bail!("{} does not exist. Build it with `dotnet build`.", target.assembly.display())
        }
        next => Ok(next),
    }
}

fn of_run(host: PathBuf, mut run: Run, launch: &Launch, done: &[Finished]) -> Result<Next<Target>> {
    let cwd = &launch.common.cwd;
    if run.path.is_none() && run.may_name_source && projects_in(cwd).is_empty() {
        run.path = Some(run.args.remove(0).into());
    }
    let project = project_at(cwd.join(run.path.clone().unwrap_or_default()).components().collect())?;
    let profile = profile::find(&project, &run.profile)?;
    let properties = match build::next(&host, &project, &run, launch, done)? {
        Next::Build(command) => return Ok(Next::Build(command)),
        Next::Ready(properties) => properties,
    };
    let mut args = [command::split_arguments(&properties.start_arguments), run.args].concat();
    let mut env = vec![];
    if let Some(profile) = profile {
        env = profile.variables(&launch.env);
        if args.is_empty() && properties.run_arguments.is_empty() {
            args = command::split_arguments(&profile.command_line_args.unwrap_or_default());
        }
    }
    env.extend(run.env);
    let cwd = match properties.run_working_directory.as_str() {
        "" => cwd.clone(),
        folder => project.with_file_name("").join(folder).components().collect(),
    };
    let is_optimized = properties.is_optimized();
    Ok(Next::Ready(Target { host, assembly: properties.target_path, args, env, cwd, is_optimized }))
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|wanted| found == *wanted))
}

fn projects_in(folder: &Path) -> Vec<PathBuf> {
    let files = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    files.filter(|file| has_extension(file, &PROJECTS)).collect()
}

/// A file as it is, or a folder's one project. `dotnet build` would prefer a solution beside it.
fn project_at(path: PathBuf) -> Result<PathBuf> {
    if path.is_file() {
        return Ok(path);
    }
    match projects_in(&path).as_slice() {
        [only] => Ok(only.clone()),
        [] => bail!("There is no project at {}. Name one with --project.", path.display()),
        _ => bail!("{} has several projects. Name one.", path.display()),
    }
}

/// For a native launcher, its assembly. For a source file, the nearest project, or else the file by itself.
fn of_script(path: &Path, args: Vec<String>) -> Result<Typed> {
    let beside = [PathBuf::from(format!("{}.dll", path.display())), path.with_extension("dll")];
    let is_project = has_extension(path, &PROJECTS);
    let is_source = is_project || has_extension(path, &["cs", "fs", "vb"]);
    if let Some(path) = beside.into_iter().find(|dll| !is_source && dll.is_file()) {
        return Ok(Typed::Assembly { path, args });
    }
    let project = match path.ancestors().find(|folder| !is_project && !projects_in(folder).is_empty()) {
        Some(folder) => folder,
        None if is_project || has_extension(path, &["cs"]) => path,
        None => bail!("{} belongs to no project. Give the built .dll or the project file.", path.display()),
    };
    Ok(Typed::Run(Run { path: Some(project.to_owned()), profile: ProfileChoice::None, args, ..Run::default() }))
}
