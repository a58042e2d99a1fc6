//! Reads a `dotnet` command as the SDK of .NET 10 does.

use std::path::PathBuf;

use crate::error::{Result, bail, error};

/// The options of `dotnet run` that `dotnet build` takes too, each with a value.
const BUILD_OPTIONS: [&str; 13] = [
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
    "/p",
    "--property",
    "--artifacts-path",
];
/// These change nothing in the program.
const NEEDLESS_SWITCHES: [&str; 6] = ["--no-cache", "--interactive", "--disable-build-servers", "--tl", "-tl", "-bl"];

pub enum Typed {
    Assembly { path: PathBuf, args: Vec<String> },
    Run(Run),
}

/// A `dotnet run`.
#[derive(Default)]
pub struct Run {
    /// A project, its folder or a lone source file, if an option or the first word names one.
    pub path: Option<PathBuf>,
    pub build_options: Vec<String>,
    pub skips_build: bool,
    pub skips_restore: bool,
    pub profile: ProfileChoice,
    pub env: Vec<(String, String)>,
    pub args: Vec<String>,
    /// The first of `args` came before any `--`, and is the program if the folder has no project.
    pub may_name_source: bool,
}

#[derive(Default)]
pub enum ProfileChoice {
    #[default]
    First,
    Named(String),
    None,
}

/// `words` are those after `dotnet`.
pub fn parse(words: &[String]) -> Result<Typed> {
    let words = if words.first().is_some_and(|word| word == "exec") { &words[1..] } else { words };
    match words.split_first().map(|(first, rest)| (first.as_str(), rest)) {
        Some((path, args)) if path.ends_with(".dll") => Ok(Typed::Assembly { path: path.into(), args: args.to_vec() }),
        Some(("run", rest)) => Ok(Typed::Run(parse_run(rest)?)),
        Some((path, rest)) if path.ends_with(".cs") => {
            Ok(Typed::Run(Run { path: Some(path.into()), ..parse_run(rest)? }))
        }
        Some(("test", _)) => bail!(
            "`dotnet test` runs tests in a process of its own. Run it yourself with VSTEST_HOST_DEBUG=1, \
             then call attach_to_process with the processId that it prints."
        ),
        _ => bail!("This is not a .NET program that can be debugged. Use `dotnet App.dll` or `dotnet run`."),
    }
}

/// An option's value is the next word, or follows `=` or `:`. A word that the SDK does not know goes to the program.
fn parse_run(words: &[String]) -> Result<Run> {
    let mut run = Run::default();
    let mut words = words.iter().cloned().peekable();
    while let Some(word) = words.next().filter(|word| word != "--") {
        let (option, attached) = word.split_once(['=', ':']).map_or((&*word, None), |(name, it)| (name, Some(it)));
        let mut value =
            || attached.map(str::to_owned).or_else(|| words.next()).ok_or_else(|| error!("{option} needs a value."));
        match option {
            "--project" | "--file" => run.path = Some(value()?.into()),
            "-lp" | "--launch-profile" => run.profile = ProfileChoice::Named(value()?),
            "--no-launch-profile" => run.profile = ProfileChoice::None,
            "--no-build" => run.skips_build = true,
            "--no-restore" => run.skips_restore = true,
            // A quiet build would not name the assembly.
            "-v" | "-verbosity" | "--verbosity" => drop(value()?),
            "-e" | "--environment" => {
                let pair = value()?;
                let (name, value) = pair.split_once('=').unwrap_or((&pair, ""));
                run.env.push((name.into(), value.into()));
            }
            "--sc" | "--self-contained" | "--no-self-contained" => {
                let is_boolean = |next: &String| next.to_lowercase().parse::<bool>().is_ok();
                let choice = words.next_if(|next| attached.is_none() && is_boolean(next));
                run.build_options.push(word);
                run.build_options.extend(choice);
            }
            "-h" | "-?" | "--help" => {
                bail!("{option} is for `dotnet run` itself. Put `--` before the program's options.")
            }
            _ if BUILD_OPTIONS.contains(&option) => match (option, value()?) {
                // It was once short for `--project`, and still is where it sets nothing.
                ("-p", path) if !path.contains('=') => run.path = Some(path.into()),
                ("-p" | "/p" | "--property", setting) => run.build_options.push(format!("-p:{setting}")),
                (_, value) => run.build_options.extend([option.to_owned(), value]),
            },
            _ if NEEDLESS_SWITCHES.contains(&option) => {}
            _ => {
                run.may_name_source |= run.args.is_empty() && word.ends_with(".cs");
                run.args.push(word);
            }
        }
    }
    run.args.extend(words);
    Ok(run)
}

/// Splits the arguments that a project or a profile gives as one text. .NET does so by Windows' rules on every system.
pub fn split_arguments(text: &str) -> Vec<String> {
    let (mut words, mut word, mut is_quoted) = (vec![], None::<String>, false);
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        if matches!(letter, ' ' | '\t') && !is_quoted {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match letter {
            '\\' => {
                let mut count = 1;
                while letters.next_if_eq(&'\\').is_some() {
                    count += 1;
                }
                let escapes = letters.peek() == Some(&'"');
                word.push_str(&"\\".repeat(if escapes { count / 2 } else { count }));
                word.extend(letters.next_if(|_| escapes && count % 2 == 1));
            }
            '"' if is_quoted && letters.next_if_eq(&'"').is_some() => word.push('"'),
            '"' => is_quoted = !is_quoted,
            _ => word.push(letter),
        }
    }
    words.extend(word);
    words
}
