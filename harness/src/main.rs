fn main() -> std::process::ExitCode {
    hopcheck::main()
}
