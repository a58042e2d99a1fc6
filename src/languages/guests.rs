//! Which languages are to join the processes that a launch starts, besides the launch's own language.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Language, Launch, Program, wrapper};
use crate::os;

/// How many entries of a project's folders are looked at for the languages that it is written in.
const MAX_ENTRIES: usize = 2000;
const NOT_SOURCES: [&str; 7] = ["node_modules", "venv", "env", "target", "build", "dist", "vendor"];

/// What is known of the processes that a guest is to join.
#[derive(Debug, Clone)]
pub struct Sighting {
    /// The first of its own commands that the wrapper's words show, such as `go test ./...`. Nothing in it is expanded.
    pub command: Option<Vec<String>>,
    /// Where they will probably run: the launch's folder, after any `cd`.
    pub folder: PathBuf,
}

pub struct Guest {
    pub language: Arc<dyn Language>,
    pub sighting: Sighting,
    /// The caller has shown that this language is meant, so must be told if it cannot join.
    pub is_needed: bool,
}

/// In the order of `all`. Languages that share their debuggers join only once.
pub fn guests(all: &[Arc<dyn Language>], host: &dyn Language, launch: &Launch) -> Vec<Guest> {
    let words = match &launch.program {
        Program::Command(words) => &words[..],
        Program::Script { .. } => &[],
    };
    let is_wrapper = host.is_wrapper() && !words.is_empty();
    // An added adapter may well debug the files of a built-in language.
    if !is_wrapper && !host.can_join() {
        return vec![];
    }
    let commands = if is_wrapper { wrapper::commands_in(words) } else { vec![] };
    let folder = wrapper::folder_of(&commands, &launch.common.cwd);
    let claimed: Vec<_> = commands.iter().filter_map(|words| Some((claimant(all, words, &folder)?, words))).collect();
    let mut guests: Vec<Guest> = vec![];
    for language in all {
        let command = claimed.iter().find(|(it, _)| Arc::ptr_eq(it, language)).map(|(_, words)| words.to_vec());
        let is_needed = command.is_some()
            || (is_wrapper && language.about().id == host.about().id)
            || launch.common.breakpoint_files.iter().any(|file| is_written_in(file, &**language));
        guests.push(Guest {
            language: language.clone(),
            sighting: Sighting { command, folder: folder.clone() },
            is_needed,
        });
    }
    let starts_anything = is_wrapper || words.first().is_some_and(|first| wrapper::is_task_runner(first));
    let files = if is_wrapper && !guests.iter().any(|guest| guest.is_needed) { sample_files(&folder) } else { vec![] };
    guests.retain(|Guest { language, is_needed, .. }| {
        let is_likely = files.iter().any(|file| is_written_in(file, &**language));
        let is_wanted = *is_needed || is_likely || (starts_anything && language.joins_for_free());
        is_wanted && (is_wrapper || !share_debuggers(&**language, host))
    });
    guests.dedup_by(|later, earlier| {
        let is_repeat = share_debuggers(&*later.language, &*earlier.language);
        if is_repeat && later.is_needed && earlier.sighting.command.is_none() {
            std::mem::swap(later, earlier);
        }
        is_repeat
    });
    guests
}

/// The language of a command inside a wrapper. The system's own programs, such as `tail`, are nobody's.
pub fn claimant<'a>(all: &'a [Arc<dyn Language>], words: &[String], folder: &Path) -> Option<&'a Arc<dyn Language>> {
    let language = all.iter().find(|language| language.claims(words, folder))?;
    // A language that knows the program by its name claims it wherever it is.
    let elsewhere = os::root_folder().join(os::file_name(&words[0])).display().to_string();
    let is_known_by_name = language.claims(&[&[elsewhere], &words[1..]].concat(), folder);
    let is_tool =
        !os::has_folder(&words[0]) && os::find_program(&words[0], folder, &[]).is_some_and(|it| is_native(&it));
    let is_plumbing = wrapper::is_wrapper(&words[0]) || super::runtimes::why_unsupported(&words[0]).is_some();
    (!is_plumbing && (is_known_by_name || !is_tool)).then_some(language)
}

fn is_native(program: &Path) -> bool {
    !wrapper::is_script(program)
}

pub fn share_debuggers(one: &dyn Language, other: &dyn Language) -> bool {
    let (one, other) = (one.about(), other.about());
    one.id == other.id || (!one.adapters.is_empty() && one.adapters == other.adapters)
}

fn is_written_in(file: &Path, language: &dyn Language) -> bool {
    file.extension().is_some_and(|extension| language.about().extensions.iter().any(|known| extension == *known))
}

/// The files nearest to the top of a project.
fn sample_files(folder: &Path) -> Vec<PathBuf> {
    let (mut files, mut folders, mut room) = (vec![], VecDeque::from([folder.to_owned()]), MAX_ENTRIES);
    while let Some(folder) = folders.pop_front().filter(|_| room > 0) {
        for entry in folder.read_dir().into_iter().flatten().flatten().take(room) {
            room -= 1;
            let name = entry.file_name().to_string_lossy().into_owned();
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                files.push(entry.path());
            } else if !name.starts_with('.') && !NOT_SOURCES.contains(&name.as_str()) {
                folders.push_back(entry.path());
            }
        }
    }
    files
}
