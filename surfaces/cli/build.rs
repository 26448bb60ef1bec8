fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system != "linux") {
        println!(
            "cargo::error=Realm's sandbox is Linux-only. On Windows use WSL 2, and on macOS a Linux virtual machine."
        );
    }
}
