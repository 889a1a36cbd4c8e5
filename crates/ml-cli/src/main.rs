//! The `ml` command as a program of its own.

fn main() -> std::process::ExitCode {
    ml_cli::main(std::env::args_os()).into()
}
