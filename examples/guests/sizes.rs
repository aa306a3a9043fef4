// A command in Rust: prints the size of each file in the folder that it is given.
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let folder = env::args().nth(1).unwrap_or_else(|| ".".into());
    let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(|entry| entry.file_name());
    for entry in entries {
        println!("{} {}", entry.metadata()?.len(), entry.file_name().to_string_lossy());
    }
    Ok(())
}
