//! What a run has to tell: the program's output, warnings for the next report, and the adapter's own words.

use super::output::{Category, Output, Tail};
use crate::dap::OutputCategory;
use crate::session::cleaner::Cleaner;
use crate::text::{self, Masking};

const MAX_WARNINGS: usize = 16;
const MAX_WARNING_CHARS: usize = 600;
const LAST_WORDS_BYTES: usize = 1500;

pub struct Transcript {
    output: Output,
    /// What the adapter has said outside the protocol, and on its console.
    notes: Tail,
    /// For output that comes as DAP events.
    stdout_cleaner: Cleaner,
    stderr_cleaner: Cleaner,
    warnings: Vec<String>,
    masking: Masking,
}

impl Transcript {
    pub(super) fn new(masking: Masking) -> Self {
        Self {
            output: Output::default(),
            notes: Tail::default(),
            stdout_cleaner: Cleaner::new(masking),
            stderr_cleaner: Cleaner::new(masking),
            warnings: vec![],
            masking,
        }
    }

    pub fn output(&self) -> &Output {
        &self.output
    }

    pub fn output_mut(&mut self) -> &mut Output {
        &mut self.output
    }

    pub fn add_notes(&mut self, text: &str) {
        self.notes.push(text);
    }

    /// Whether the adapter or the program has lately printed this outside stdout.
    pub fn has_said(&self, text: &str) -> bool {
        self.notes.text().contains(text) || self.output.last_stderr().contains(text)
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    pub(super) fn warn(&mut self, warning: String) {
        if self.warnings.len() < MAX_WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// An adapter's own text, fit for a warning.
    pub(super) fn quote(&self, text: &str) -> String {
        text::clip(self.masking.text(text).trim(), MAX_WARNING_CHARS)
    }

    pub(super) fn add_event(&mut self, category: OutputCategory, text: &str) {
        // To a cleaner, no bytes would mean the end of the stream.
        if text.is_empty() {
            return;
        }
        let (category, cleaner) = match category {
            OutputCategory::Stdout => (Category::Stdout, &mut self.stdout_cleaner),
            OutputCategory::Stderr => (Category::Stderr, &mut self.stderr_cleaner),
            OutputCategory::Important => return self.warn(self.quote(text)),
            OutputCategory::Console => return self.notes.push(text),
            OutputCategory::Telemetry => return,
        };
        let text = cleaner.decode(text.as_bytes());
        self.output.stream(category, cleaner.mask(text, false));
    }

    /// Lets out what was kept back in case more would follow.
    pub(super) fn close(&mut self) {
        self.output.reveal();
        self.output.append(Category::Stdout, &self.stdout_cleaner.decode(&[]));
        self.output.append(Category::Stderr, &self.stderr_cleaner.decode(&[]));
    }

    pub(super) fn with_last_words(&self, mut cause: String) -> String {
        let sources = [("The adapter's last words", self.notes.text()), ("Last stderr", self.output.last_stderr())];
        for (label, words) in sources {
            let words = self.masking.text(words);
            let words = text::tail(words.trim(), LAST_WORDS_BYTES);
            if !words.is_empty() && !cause.contains(words) {
                cause += &format!("\n{label}:\n{words}");
            }
        }
        cause + "\nMend the cause, then start again (restart_debugging, if the session is still open)."
    }
}
