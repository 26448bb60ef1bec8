//! `/realm log`, `diff`, `undo` and `redo` over OMP's own tools.

use realm_omp_rig::Stage;
use serde_json::json;

use crate::{Expect, active, bash, call, write};

#[test]
fn each_tools_call_is_undone_alone_and_the_model_is_told() {
    let stage = Stage::new();
    stage.write("kept", "work\n");
    let mut omp = active(&stage);
    omp.gives(call("eval", json!({ "language": "py", "code": "open('by-python', 'w').close()" })), "");
    omp.gives(write("new", "one\n"), "");
    omp.gives(write("new", "two\n"), "");
    omp.gives(bash("rm kept"), "");

    let log = omp.slash("/realm log");
    assert!(
        log.contains("omp  rm kept  [exit 0]\n       deleted kept") && log.contains("omp  write new"),
        "{log}"
    );
    assert!(omp.slash("/realm diff").contains("-work"));
    assert!(omp.slash("/realm undo --dry-run").starts_with("would undo"));
    assert!(omp.slash("/realm undo").contains("rm kept"));
    omp.slash("/realm undo");
    assert_eq!([stage.read("kept"), stage.read("new")], [Some("work\n".into()), Some("one\n".into())]);

    omp.gives(bash("true"), "");
    let told = stage.model.last_request()["messages"].to_string();
    assert!(
        told.contains("The user ran `/realm undo`")
            && told.contains("write new")
            && !told.contains("would undo")
    );

    omp.slash("/realm redo");
    assert_eq!(stage.read("new"), Some("two\n".into()));
    omp.slash("/realm undo");
    omp.slash("/realm undo");
    assert!(omp.slash("/realm undo").contains("deleted by-python"));
    assert!(omp.slash("/realm undo soon").contains("invalid value 'soon'"));
}
