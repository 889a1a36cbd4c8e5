use std::fs;

use crate::Folder;

#[test]
fn each_fault_gives_one_line_and_leaves_the_output_alone() {
    let folder = Folder::new();
    folder.text("train penguins.csv --target species --model logistic --no-cv -o good");
    let model = fs::read(folder.path("good")).unwrap();
    folder.write("short", &model[..model.len() - 1]);
    folder.write("one_class.csv", "x,y\n1,a\n2,a\n");
    folder.write("blank.csv", "");
    folder.write("header.csv", "x,y\n");
    folder.write("ragged.csv", "x,y\n1,a\n2\n3,b\n");
    folder.write("stray.csv", "x,y\n1,a\n2,b\nabout 7,b\n");
    folder.write("out", "precious");
    for (arguments, status, words) in [
        ("train absent.csv --target y", 1, "absent.csv"),
        ("train penguins.csv --target specis", 2, "did you mean \"species\"?"),
        ("train one_class.csv --target y", 1, "single class \"a\""),
        ("train blank.csv --target y", 1, "empty"),
        ("train header.csv --target y", 1, "no rows"),
        ("train ragged.csv --target y", 1, "line 3"),
        ("train stray.csv --target y", 1, "line 4, column \"x\""),
        ("train penguins.csv --target sex --model forrest", 2, "did you mean \"forest\"?"),
        ("train penguins.csv --target sex --model knn --set n_neighbours=3", 2, "n_neighbors"),
        ("train penguins.csv --target sex --model knn --set n_neighbors=0", 2, "n_neighbors is 0"),
        ("train penguins.csv --target sex --model ridge", 1, "not a finite number"),
        ("train penguins.csv --target sex --metric hamming_loss", 2, "log_loss"),
        ("train penguins.csv --target sex --folds 1", 2, "at least 2"),
        ("predict short penguins.csv", 1, "cut short"),
        ("predict penguins.csv penguins.csv", 1, "not an ml-rs model"),
        ("predict good one_class.csv", 1, "no column named \"island\""),
        ("predict good out", 2, "also an input"),
    ] {
        let output = folder.run(&format!("{arguments} -o ./out"));
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(message.contains(words) && message.lines().count() == 1, "{arguments}: {message}");
        assert_eq!((output.status.code(), output.stdout.len()), (Some(status), 0), "{arguments}");
        assert_eq!(fs::read(folder.path("out")).unwrap(), b"precious");
    }
}

#[test]
fn two_spellings_of_one_new_path_are_refused() {
    let folder = Folder::new();
    for arguments in [
        "train penguins.csv --target sex -o m --report ./m",
        "cluster penguins.csv -o m --save ./m",
    ] {
        assert_eq!(folder.run(arguments).status.code(), Some(2));
        assert!(!folder.path("m").exists());
    }
}

#[test]
fn arms_without_any_noise_get_no_p_value() {
    let folder = Folder::new();
    folder.write("t.csv", "arm,sales,visitors\na,100,1000\nb,150,1000\n");
    let output = folder.run("ab t.csv --group arm --outcome sales --weight visitors");
    assert!(String::from_utf8_lossy(&output.stderr).contains("no outcome varies"));
}
