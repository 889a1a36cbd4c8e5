//! Kills, Ctrl-C, full disks and closed pipes. None may cost an earlier file.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Output, Stdio};

use crate::Folder;

const TRAIN: &str = "train penguins.csv --target species --model forest --no-cv";

impl Folder {
    /// A folder with a `model`, and an earlier `out`.
    fn with_earlier_files() -> Self {
        let folder = Self::new();
        folder.text(&format!("{TRAIN} -o model"));
        folder.write("out", "precious");
        folder
    }

    /// Runs the command after a line of shell.
    pub(crate) fn run_after(&self, line: &str, arguments: &str) -> Output {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{line}; exec \"$0\" {arguments}"), env!("CARGO_BIN_EXE_ml")]);
        shell.current_dir(self.path("")).output().unwrap()
    }

    #[track_caller]
    fn assert_untouched(&self) {
        assert_eq!(fs::read(self.path("out")).unwrap(), b"precious");
        assert_eq!(fs::read_dir(self.path("")).unwrap().count(), 3, "a draft is left");
    }
}

fn signal(child: &Child, name: &str) {
    let status = Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]).status();
    assert!(status.unwrap().success());
}

/// The limit on file size ends the process by a signal in the middle of its write.
#[test]
fn a_kill_while_the_model_is_written_leaves_the_earlier_file() {
    let folder = Folder::with_earlier_files();
    let output = folder.run_after("ulimit -c 0; ulimit -f 4", &format!("{TRAIN} -o out"));
    assert!(output.status.signal().is_some());
    assert_eq!(fs::read(folder.path("out")).unwrap(), b"precious");
}

#[test]
fn a_disk_that_fills_gives_one_line_and_leaves_the_earlier_file() {
    let folder = Folder::with_earlier_files();
    for arguments in [
        &format!("{TRAIN} -o out"),
        "train penguins.csv --target species --model lda --report out",
        "predict model penguins.csv --proba -o out",
        "reduce penguins.csv -o out",
    ] {
        let output = folder.run_after("trap '' XFSZ; ulimit -f 4", arguments);
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1), "{arguments}: {message}");
        assert!(message.lines().last().unwrap().starts_with("error: \"out\""), "{message}");
        folder.assert_untouched();
    }
}

#[cfg(target_os = "linux")]
#[test]
fn standard_output_on_a_full_disk_is_an_error() {
    let folder = Folder::with_earlier_files();
    for arguments in [TRAIN, "predict model penguins.csv", "inspect model --json", "models"] {
        let full = File::create("/dev/full").unwrap();
        let output = folder.command(arguments).stdout(full).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{arguments}");
        assert!(String::from_utf8(output.stderr).unwrap().contains("could not be written"));
    }
}

#[test]
fn a_closed_pipe_ends_quietly_and_the_model_is_still_saved() {
    let folder = Folder::with_earlier_files();
    for arguments in [&format!("{TRAIN} -o out"), "predict model penguins.csv", "models"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.command(arguments).stdout(writer).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success() && !message.contains("error"), "{arguments}: {message}");
    }
    assert_eq!(fs::read(folder.path("out")).unwrap(), fs::read(folder.path("model")).unwrap());
}

#[test]
fn ctrl_c_and_kills_leave_the_earlier_file_and_no_draft() {
    let folder = Folder::with_earlier_files();
    let table = fs::read_to_string(folder.path("penguins.csv")).unwrap();
    let rows = table.split_once('\n').unwrap().1.repeat(700);
    for arguments in ["train - --target species -o out", "predict model - -o out"] {
        for name in ["INT", "KILL"] {
            let mut child = folder.command(arguments).stdin(Stdio::piped()).spawn().unwrap();
            // The write returns once most of it was read, and the open pipe keeps the command waiting.
            let mut input = child.stdin.take().unwrap();
            input.write_all((table.clone() + &rows).as_bytes()).unwrap();
            signal(&child, name);
            // A shell starts background jobs with Ctrl-C ignored, and then only this ends the command.
            signal(&child, "TERM");
            assert!(child.wait().unwrap().signal().is_some());
            folder.assert_untouched();
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn running_out_of_memory_gives_one_line_and_leaves_the_earlier_file() {
    let folder = Folder::with_earlier_files();
    let arguments =
        "train penguins.csv --target sex --model logistic --set fourier=2000000 --no-cv";
    let output = folder.run_after("ulimit -v 1000000", &format!("{arguments} --threads 1 -o out"));
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(
        message.starts_with("error: out of memory") && message.lines().count() == 1,
        "{message}"
    );
    assert_eq!(output.status.code(), Some(1));
    folder.assert_untouched();
}

#[test]
fn output_to_a_descriptor_or_a_dangling_link_loses_nothing() {
    let folder = Folder::with_earlier_files();
    folder.run_after("ln -s later link", "predict model penguins.csv -o link");
    folder.run_after(":", "predict model penguins.csv -o /dev/stdout >> out");
    let [later, out] = ["later", "out"].map(|name| fs::read_to_string(folder.path(name)).unwrap());
    assert!(folder.path("link").is_symlink() && out == format!("precious{later}"));
}
