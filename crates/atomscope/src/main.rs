fn main() -> std::process::ExitCode {
    atomscope::main()
}
