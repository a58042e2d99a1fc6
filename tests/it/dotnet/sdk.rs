//! `dotnet run` against the real SDK. The program must start as it does without a debugger.

use std::fs;

use serde_json::{Value, json};

use super::sent;
use crate::support::{Client, Project, Server, assert_contains, command, require, run, tool};

const PROGRAM: &str = r#"
#if DEBUG
Console.WriteLine("debug");
#endif
#if EXTRA
Console.WriteLine("extra");
#endif
Console.WriteLine($"[{string.Join("][", args)}] in {Environment.CurrentDirectory}");
foreach (var name in new[] { "A", "ASPNETCORE_URLS", "DOTNET_LAUNCH_PROFILE" })
    Console.WriteLine($"{name}={Environment.GetEnvironmentVariable(name)}");
"#;

const PROFILES: &str = r#"{ // The first that the SDK knows is the default.
  "profiles": {
    "iis": {"commandName": "IISExpress"},
    "web": {
      "commandName": "Project", "applicationUrl": "http://localhost:5000", "workingDirectory": "/",
      "commandLineArgs": "one \"two three\" it's a\\b c\\\"d \"\" \"e\\\\\" \"f\"\"g\"",
      "environmentVariables": {"A": "%GIVEN% 5% %NOT_SET% /* kept */"}
    },
    "other": {"commandName": "Project", "environmentVariables": {"A": "other"}},
    "tool": {"commandName": "Executable", "executablePath": "echo"}
  }
}"#;

/// A folder without package sources, and a server whose debugger only notes what it is to launch.
struct Sdk {
    project: Project,
    client: Client,
    host: String,
}

impl Sdk {
    fn new(toolchain: &str) -> Option<Self> {
        if !require("python") || !require(toolchain) {
            return None;
        }
        let project = Project::copy_of("dotnet");
        for stand_in in ["dotnet", "Program.cs"] {
            fs::remove_file(project.path(stand_in)).unwrap();
        }
        project.write("nuget.config", "<configuration><packageSources><clear/></packageSources></configuration>");
        let server = Server::new().env("NETCOREDBG_PATH", project.path("netcoredbg")).env("GIVEN", "given");
        Some(Self { client: server.start(), project, host: tool(&format!("conda/{toolchain}/lib/dotnet/dotnet")) })
    }

    fn write_project(&self, folder: &str, properties: &str, items: &str) {
        let usual = "<OutputType>Exe</OutputType><ImplicitUsings>enable</ImplicitUsings>\
                     <TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>";
        let groups = format!("<PropertyGroup>{usual}{properties}</PropertyGroup><ItemGroup>{items}</ItemGroup>");
        self.project
            .write(&format!("{folder}/App.csproj"), format!(r#"<Project Sdk="Microsoft.NET.Sdk">{groups}</Project>"#));
        self.project.write(&format!("{folder}/Program.cs"), PROGRAM);
    }

    fn launch(&self, folder: &str, words: &str) -> Value {
        let _ = self.client.try_call("close_debug_session", json!({}));
        let command = format!("'{}' {words}", self.host);
        json!({"command": command, "cwd": self.project.path(folder), "breakOnExceptions": "none", "waitMs": 100_000})
    }

    /// What the program prints when it is started as the debugger was told to.
    #[track_caller]
    fn debugged(&self, folder: &str, words: &str) -> String {
        self.client.until_stop("debug_command", self.launch(folder, words));
        self.last_launch()
    }

    fn last_launch(&self) -> String {
        let launch = sent(&self.project, "launch");
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        run(command(&self.host)
            .arg(text(&launch["program"]))
            .args(launch["args"].as_array().unwrap().iter().map(text))
            .envs(launch["env"].as_object().unwrap().iter().map(|(name, value)| (name, text(value))))
            .current_dir(text(&launch["cwd"])))
    }

    #[track_caller]
    fn assert_as_plain(&self, folder: &str, words: &str) {
        let debugged = self.debugged(folder, words);
        let mut shell = command("sh");
        shell.args(["-c", &format!("\"$0\" {words}"), &self.host]).env("GIVEN", "given");
        let plain = run(shell.current_dir(self.project.path(folder)));
        assert!(debugged.contains("] in /"), "dotnet {words}: {debugged}");
        // The SDK's own messages come first.
        let start = ["debug\n", "extra\n", "["].iter().filter_map(|first| plain.find(first)).min().unwrap();
        assert_eq!(debugged, plain[start..], "dotnet {words}");
    }

    #[track_caller]
    fn assert_refused(&self, folder: &str, words: &str, reason: &str) {
        assert_contains(self.client.fail("debug_command", self.launch(folder, words)), reason);
    }
}

#[test]
#[ignore = "make soak"]
fn soak_options_go_to_the_build_and_the_rest_to_the_program() {
    let Some(sdk) = Sdk::new("dotnet") else { return };
    sdk.write_project("my app", "", "");
    sdk.project.write("my app/All.slnx", "<Solution/>");
    sdk.assert_refused("my app", "run --no-restore", "dotnet restore");
    sdk.assert_as_plain(".", "run --project='my app' -v q --configuration=Release -e A=1 x");
    sdk.assert_as_plain(".", "run --project 'my app/App.csproj' -c Debug -f net10.0 -- -c 'a b' '' --");
    sdk.assert_as_plain(".", "run -p 'my app' -p:DefineConstants=EXTRA --tl:off --force");
    sdk.assert_as_plain("my app", "run /p:DefineConstants=DEBUG --sc false Program.cs --port=1 -e 'A=b=c d'");
    sdk.assert_as_plain("my app", "run --artifacts-path 'built here' --property DefineConstants=EXTRA");

    sdk.project.write("my app/Program.cs", "not C#");
    sdk.assert_as_plain("my app", "run --no-build -c Release");
    sdk.assert_refused("my app", "run", "error CS");
    sdk.assert_refused("my app", "run --no-build -c Other", "does not exist");
    sdk.assert_refused("my app", "run -c", "-c needs a value");
    sdk.assert_refused(".", "run", "no project");
}

#[test]
#[ignore = "make soak"]
fn soak_a_launch_profile_is_applied() {
    let Some(sdk) = Sdk::new("dotnet") else { return };
    sdk.write_project("app", "", "");
    sdk.project.write("app/Properties/launchSettings.json", format!("\u{FEFF}{PROFILES}"));
    sdk.assert_as_plain(".", "run --project app");
    for words in ["x", "-lp OTHER", "--launch-profile other -e A=mine", "--no-launch-profile"] {
        sdk.assert_as_plain("app", &format!("run --no-build {words}"));
    }
    sdk.assert_as_plain("app", "run -p:UseAppHost=false");
    sdk.assert_refused("app", "run -lp nope", "iis, web, other, tool");
    sdk.assert_refused("app", "run -lp tool", "does not start the project");
    sdk.project.write("app/Properties/launchSettings.json", "{\"profiles\": /* é");
    sdk.assert_refused("app", "run", "launchSettings.json cannot be read");
}

#[test]
#[ignore = "make soak"]
fn soak_the_project_says_how_it_is_run() {
    let Some(sdk) = Sdk::new("dotnet") else { return };
    let in_its_folder = "<RunWorkingDirectory>$(MSBuildProjectDirectory)</RunWorkingDirectory>";
    sdk.write_project("site", &format!("{in_its_folder}<StartArguments>a \"b c\"</StartArguments>"), "");
    sdk.assert_as_plain(".", "run --project site d");
    sdk.write_project("many", "<TargetFramework/><TargetFrameworks>net10.0</TargetFrameworks>", "");
    sdk.assert_refused("many", "run", "-f: net10.0");
    sdk.assert_as_plain("many", "run -f net10.0");
    sdk.write_project("library", "<OutputType>Library</OutputType>", r#"<Compile Remove="Program.cs"/>"#);
    sdk.assert_refused("library", "run", "is a library");
    sdk.write_project("needy", "", r#"<PackageReference Include="Not.On.This.Machine" Version="1.0.0"/>"#);
    sdk.assert_refused("needy", "run", "Run `dotnet restore");
}

#[test]
#[ignore = "make soak"]
fn soak_a_lone_source_file_runs() {
    let Some(sdk) = Sdk::new("dotnet") else { return };
    // Otherwise it needs the packages of the native compiler.
    let source = sdk.project.write("my app.cs", format!("#:property PublishAot=false\n{PROGRAM}"));
    sdk.assert_as_plain(".", "run 'my app.cs' a");
    sdk.client.call("close_debug_session", json!({}));
    sdk.client.call("create_debug_session", json!({"language": "dotnet"}));
    sdk.client.until_stop("start_debugging", json!({"scriptPath": source, "args": ["b"]}));
    assert_contains(sdk.last_launch(), "debug\n[b] in ");
    sdk.project.write("my app.run.json", PROFILES);
    sdk.assert_as_plain(".", "'my app.cs' -c Release -- b");
    sdk.assert_as_plain(".", "run --file 'my app.cs' --no-build");
}

#[test]
#[ignore = "make soak"]
fn soak_an_sdk_that_takes_no_query_still_runs_a_project() {
    let Some(sdk) = Sdk::new("dotnet6") else { return };
    sdk.write_project("my app", "", "");
    sdk.assert_as_plain(".", "run --project 'my app' -c Release -- x");
    sdk.assert_refused("my app", "run --no-build", "Give the .dll");
}
