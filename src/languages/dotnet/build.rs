//! Builds a project, and asks MSBuild how `dotnet run` would start it.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::command::Run;
use super::program::Next;
use crate::error::{Result, bail};
use crate::languages::{Finished, Launch};
use crate::os::{self, Command};

/// The SDK's error for a project that has never been restored.
const NEVER_RESTORED: &str = "NETSDK1004";
/// Its errors for one whose packages are missing, or were restored for another framework or system.
const BADLY_RESTORED: [&str; 5] = [NEVER_RESTORED, "NETSDK1005", "NETSDK1047", "NETSDK1064", "error NU1"];
const QUERY: &str =
    "-getProperty:TargetPath,TargetFrameworks,OutputType,Optimize,RunWorkingDirectory,RunArguments,StartArguments";

/// MSBuild gives an empty text for a property that is not set.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Properties {
    pub target_path: PathBuf,
    target_frameworks: String,
    output_type: String,
    optimize: String,
    pub run_working_directory: String,
    /// `start_arguments`, after `exec App.dll` if the project has no native launcher.
    pub run_arguments: String,
    pub start_arguments: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Answer {
    properties: Properties,
}

impl Properties {
    pub fn is_optimized(&self) -> bool {
        self.optimize.eq_ignore_ascii_case("true")
    }
}

/// `project` is a project file or a lone source file.
pub fn next(host: &Path, project: &Path, run: &Run, launch: &Launch, done: &[Finished]) -> Result<Next<Properties>> {
    let step = |more: &[&str]| {
        let build = Command::new(host).arg("build").arg(project).args(&run.build_options).args(more);
        // Build servers would outlive the run. With `-nodeReuse:false`, a lone source file would be taken for a project.
        let build = build.args(["--nologo", "-p:UseSharedCompilation=false"]).env("MSBUILDDISABLENODEREUSE", "1");
        Ok(Next::Build(build.cwd(&launch.common.cwd).envs(&launch.env)))
    };
    let mut done = done.iter();
    let mut built = None;
    if !run.skips_build {
        let Some(mut build) = done.next() else { return step(&["--no-restore"]) };
        if !build.success && build.stdout.contains(NEVER_RESTORED) && !run.skips_restore {
            // With a folder of ours as its one source, a restore has only the packages that are on this machine.
            let source = launch.common.scratch.to_string_lossy();
            let Some(again) = done.next() else { return step(&["--source", &source, "-p:NuGetAudit=false"]) };
            build = again;
        }
        check(build, project)?;
        built = last_assembly(build);
    }
    let Some(query) = done.next() else { return step(&["--no-restore", QUERY]) };
    // The first use of an SDK prints a greeting first.
    let answer = query.stdout.find('{').and_then(|start| serde_json::from_str::<Answer>(&query.stdout[start..]).ok());
    let properties = match (answer, built) {
        (Some(answer), _) => answer.properties,
        // Before .NET 8, MSBuild takes no query.
        (None, Some(target_path)) => Properties { target_path, ..Properties::default() },
        (None, None) => bail!("MSBuild did not name the assembly. Give the .dll itself.\n{}", output(query)),
    };
    if properties.target_path.as_os_str().is_empty() {
        bail!(
            "{} is built for several frameworks. Choose one with -f: {}",
            project.display(),
            properties.target_frameworks
        );
    }
    if properties.output_type.eq_ignore_ascii_case("library") {
        bail!("{} is a library. Name a project that makes a program.", project.display());
    }
    Ok(Next::Ready(properties))
}

fn output(step: &Finished) -> String {
    format!("{}{}", step.stdout, step.stderr).trim().to_owned()
}

fn check(build: &Finished, project: &Path) -> Result<()> {
    if build.success {
        return Ok(());
    }
    let output = output(build);
    if BADLY_RESTORED.iter().any(|code| output.contains(code)) {
        let project = os::shell_word(&project.to_string_lossy());
        bail!("The build failed:\n{output}\nNo package is downloaded for you. Run `dotnet restore {project}` first.");
    }
    bail!("The build failed:\n{output}")
}

/// MSBuild prints `Name -> path` for each project, and the one that was asked for comes last.
fn last_assembly(build: &Finished) -> Option<PathBuf> {
    let mut outputs = build.stdout.lines().filter_map(|line| Some(line.split_once(" -> ")?.1.trim()));
    outputs.rfind(|path| path.ends_with(".dll")).map(PathBuf::from)
}
