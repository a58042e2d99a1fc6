//! Tells the JVMs of Maven, Gradle and compilers from those that run the user's code.

use std::path::{Path, PathBuf};

use super::jvm_line::{JvmLine, head_of};
use crate::error::{Result, bail};
use crate::os::{self, file_name};

const MAVEN: &str = "org.codehaus.plexus.classworlds.launcher.Launcher";
const MAVEN_WRAPPER: &str = "org.apache.maven.wrapper.MavenWrapperMain";
/// How the main class or the jar of Gradle's command starts.
const GRADLE: [&str; 4] = [
    "org.gradle.launcher.GradleMain",
    "org.gradle.wrapper.GradleWrapperMain",
    "gradle-wrapper.jar",
    "gradle-gradle-cli",
];
const OTHER_TOOLS: [&str; 6] = [
    "org.gradle.launcher.daemon.",
    "JavaProbe",
    "MavenWrapperDownloader",
    "org.jetbrains.kotlin.",
    "com.sun.tools.",
    "org.eclipse.jdt.internal.compiler.",
];
const MAX_POMS: usize = 500;

/// Gradle passes over a test task whose inputs have not changed, and then no test would run.
pub const GRADLE_SCRIPT: &str = "gradle.beforeProject { project ->
    project.tasks.withType(Test).configureEach { task -> task.outputs.upToDateWhen { false } }
}
";

pub enum Treatment {
    Debug,
    Leave,
    /// Gradle's command. It must run the tests, and below itself, not in a daemon that was there before. Its own
    /// arguments start after this index.
    RerunTests {
        after: usize,
    },
}

pub fn is_build_tool(program: &str) -> bool {
    ["mvn", "mvnw", "gradle", "gradlew"].contains(&os::program_name(program))
}

pub fn treatment(line: &JvmLine) -> Result<Treatment> {
    if line.runs_nothing() {
        return Ok(Treatment::Leave);
    }
    let Some((index, main)) = &line.main else { return Ok(Treatment::Debug) };
    let has = |wanted: &[&str]| line.args.iter().any(|word| wanted.contains(&word.as_str()));
    if GRADLE.iter().any(|name| file_name(main).starts_with(name)) {
        if has(&["--daemon"]) {
            bail!("a Gradle daemon that is already running is out of reach, and so are its tests. Leave out --daemon.");
        }
        let builds = !has(&["--stop", "--status", "--foreground", "--version", "-v"]);
        return Ok(if builds { Treatment::RerunTests { after: *index } } else { Treatment::Leave });
    }
    let is_tool = if main == MAVEN || main == MAVEN_WRAPPER {
        !maven_runs_users_code(line)
    } else {
        OTHER_TOOLS.iter().any(|name| file_name(main).starts_with(name))
            || line.args.first().is_some_and(|name| name.starts_with("'Gradle Worker Daemon"))
    };
    Ok(if is_tool { Treatment::Leave } else { Treatment::Debug })
}

/// Whether tests or a main class may run in Maven's own JVM. A wrong yes only costs time.
fn maven_runs_users_code(line: &JvmLine) -> bool {
    let unforked = ["forkCount=0", "forkMode=never", "exec:java"];
    let is_goal = |word: &String| word.contains("exec-maven-plugin") && word.contains(":java");
    if unforked.iter().any(|text| line.mentions(text)) || line.args.iter().any(is_goal) {
        return true;
    }
    let named = line.args.windows(2).find(|pair| pair[0] == "-f" || pair[0] == "--file").map(|pair| pair[1].as_str());
    let first = pom_at(&line.folder.join(named.unwrap_or_default()));
    let mut poms: Vec<PathBuf> = first.ancestors().skip(1).map(pom_at).collect();
    let configs: String = poms.iter().map(|pom| head_of(&pom.with_file_name(".mvn").join("maven.config"))).collect();
    if unforked.iter().any(|text| configs.contains(text)) {
        return true;
    }
    // Those above it may be its parents, but their other modules are not built.
    let above = poms.len();
    poms.push(first);
    for next in 0..MAX_POMS {
        let Some(pom) = poms.get(next).cloned() else { break };
        let text = head_of(&pom);
        let compact: String = text.split_whitespace().collect();
        if ["forkCount>0<", "forkMode>never<", "<goal>java<"].iter().any(|setting| compact.contains(setting)) {
            return true;
        }
        if next >= above {
            let modules = text.split("<module>").skip(1).filter_map(|rest| rest.split_once('<'));
            poms.extend(modules.take(MAX_POMS).map(|(name, _)| pom_at(&pom.with_file_name(name.trim()))));
        }
    }
    false
}

fn pom_at(path: &Path) -> PathBuf {
    let path = os::real_path(path).unwrap_or_else(|_| path.to_owned());
    if path.is_dir() { path.join("pom.xml") } else { path }
}
