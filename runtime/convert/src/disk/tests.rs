use std::fs;
use std::io::Write;
use std::path::Path;

use quernel_base::error::FileError;

use super::*;

#[track_caller]
fn assert_says<T: std::fmt::Debug>(result: Result<T, FileError>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "`{message}` does not say `{words}`");
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn an_output_appears_only_when_committed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.gguf");
    fs::write(&path, "old").unwrap();
    let start = || {
        let mut file = AtomicFile::create(&path).unwrap();
        file.write_all(b"new").and_then(|()| file.flush()).unwrap();
        file
    };
    drop(start());
    assert_eq!(names_in(folder.path()), ["out.gguf"]);
    let file = start();
    assert_eq!(fs::read(&path).unwrap(), b"old");
    file.commit().unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"new");
    assert_eq!(names_in(folder.path()), ["out.gguf"]);
}

#[test]
fn abandoned_files_are_removed_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out");
    let mut live = AtomicFile::create(&path).unwrap();
    for name in [".0123456789abcdef.quernel-partial", "mine.partial", "mine.quernel-partial"] {
        fs::write(folder.path().join(name), "x").unwrap();
    }
    AtomicFile::create(&path).unwrap().commit().unwrap();
    live.write_all(b"last").unwrap();
    live.commit().unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"last");
    assert_eq!(names_in(folder.path()), ["mine.partial", "mine.quernel-partial", "out"]);
}

#[test]
fn an_output_has_the_permissions_of_any_new_file_or_of_the_one_that_it_replaces() {
    let folder = tempfile::tempdir().unwrap();
    let [plain, atomic] = ["plain", "atomic"].map(|name| folder.path().join(name));
    fs::write(&plain, "").unwrap();
    AtomicFile::create(&atomic).unwrap().commit().unwrap();
    assert_eq!(atomic.metadata().unwrap().permissions(), plain.metadata().unwrap().permissions());
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        fs::set_permissions(&atomic, fs::Permissions::from_mode(0o600)).unwrap();
        AtomicFile::create(&atomic).unwrap().commit().unwrap();
        assert_eq!(atomic.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn writers_at_once_all_succeed_and_one_wins_whole() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("out");
    std::thread::scope(|scope| {
        for id in 0..4 {
            scope.spawn(move || {
                for _ in 0..5 {
                    let mut file = AtomicFile::create(path).unwrap();
                    file.write_all(&vec![id; 300_000]).unwrap();
                    file.commit().unwrap();
                }
            });
        }
    });
    let bytes = fs::read(path).unwrap();
    assert!(bytes == vec![bytes[0]; 300_000]);
    assert_eq!(names_in(folder.path()), ["out"]);
}

#[test]
fn an_output_that_cannot_be_written_is_named_at_the_start() {
    let folder = tempfile::tempdir().unwrap();
    assert_says(AtomicFile::create(folder.path()), "it is a folder");
    for name in ["absent/out.gguf", "absent/", &"x".repeat(300)] {
        assert_says(AtomicFile::create(&folder.path().join(name)), name);
    }
    assert!(names_in(folder.path()).is_empty());
}

#[cfg(unix)]
#[test]
fn an_output_may_not_be_an_input_by_any_name() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    fs::write(at("in"), "x").unwrap();
    fs::write(at("other"), "x").unwrap();
    fs::hard_link(at("in"), at("hard")).unwrap();
    std::os::unix::fs::symlink("in", at("soft")).unwrap();
    for name in ["in", "./in", "hard", "soft"] {
        assert_says(check_output_is_not_input(&at(name), [at("other"), at("in")]), "is also an input");
    }
    for name in ["other", "new"] {
        check_output_is_not_input(&at(name), [at("in"), at("absent")]).unwrap();
    }
}

#[test]
fn names_from_strangers_stay_in_their_folder() {
    let folder = Path::new("cache");
    for name in ["model.gguf", "Q4_K_M/é 1.gguf", ".gitattributes", "a..b", "config.json", "com10.txt"] {
        assert_eq!(safe_join(folder, name).unwrap(), folder.join(name));
    }
    let escapes = ["", ".", "..", "../x", "a/../../x", "/x", "a//b", "a/", ".. /x", "a\0b", "a\nb"];
    let on_windows =
        [r"..\x", r"\\host\x", "C:x", "C:/x", "a:stream", "x.", "NUL", "a/con.txt", "com1 .gguf", "LPT²"];
    for name in escapes.into_iter().chain(on_windows) {
        assert!(matches!(safe_join(folder, name), Err(FileError::UnsafeName { .. })), "{name:?}");
    }
}
