//! A tiny program in each language, for `doctor --run`. Each sets `answer` to 42 and prints it.

pub struct Sample {
    language: &'static str,
    pub file: &'static str,
    /// A program that is needed for it, besides those that the language's probe asks for.
    pub compiler: Option<&'static str>,
    pub source: &'static str,
}

impl Sample {
    /// In the line that prints.
    pub const MARK: &str = "here";
}

const SAMPLES: [Sample; 7] = [
    Sample { language: "python", file: "sample.py", compiler: None, source: "answer = 6 * 7\nprint(answer)  # here\n" },
    Sample { language: "ruby", file: "sample.rb", compiler: None, source: "answer = 6 * 7\nputs answer # here\n" },
    Sample {
        language: "javascript",
        file: "sample.js",
        compiler: None,
        source: "const answer = 6 * 7;\nconsole.log(`${answer}`); // here\n",
    },
    Sample {
        language: "java",
        file: "Sample.java",
        compiler: None,
        source: "class Sample {\npublic static void main(String[] words) {\nint answer = 6 * 7;\n\
            System.out.println(answer); // here\n}\n}\n",
    },
    Sample {
        language: "go",
        file: "sample.go",
        compiler: Some("go"),
        source: "package main\nfunc main() {\nanswer := 6 * 7\nprintln(answer) // here\n}\n",
    },
    Sample {
        language: "rust",
        file: "sample.rs",
        compiler: Some("rustc"),
        source: "fn main() {\nlet answer = 6 * 7;\nprintln!(\"{answer}\"); // here\n}\n",
    },
    Sample {
        language: "cpp",
        file: "sample.c",
        compiler: Some("cc"),
        source: "#include <stdio.h>\nint main(void) {\nint answer = 6 * 7;\nprintf(\"%d\\n\", answer); // here\n}\n",
    },
];

pub fn sample_of(language: &str) -> Option<&'static Sample> {
    SAMPLES.iter().find(|sample| sample.language == language)
}
