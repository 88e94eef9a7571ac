import json
import shutil

import pytest
from libraries import KEYS, MODELS, edited, reviewed, write
from support import run
from support import write as write_file

import bizsem

slow = pytest.mark.slow
PLUS = edited("fees", "100 -", "100 +")
POLICY = """
table fees { loan_id int  lent_on date or null  shelf text or null  due decimal(18, 2) or null }
metric owed { add f in fees  on f.lent_on  amount f.due }
metric lent { count f in fees  on f.lent_on  by shelf = f.shelf }
"""


@pytest.fixture
def folders(tmp_path):
    return write(tmp_path / "base"), write(tmp_path / "new", PLUS)


@slow
def test_the_result_does_not_depend_on_the_jobs(tmp_path):
    base = {**MODELS, "dear": "select loan_id from {{ ref('fees') }} where due > 50"}
    folders = write(tmp_path / "base", base), write(tmp_path / "new", edited("fees", "100 -", "100 +", base))
    one, two = (run("review", *folders, "--format", "json", "--jobs", jobs) for jobs in (1, 2))
    assert (one.returncode, one.stdout) == (1, two.stdout)
    assert [each["status"] for each in json.loads(one.stdout)["models"]] == ["changes"] * 3


@slow
def test_a_cluster_needs_none_of_the_files(tmp_path, scheduler, monkeypatch):
    for side, percent in (("base", 5), ("new", 7)):
        models = MODELS if side == "base" else PLUS
        path = write(tmp_path / side / "target", models) / "manifest.json"
        manifest = json.loads(path.read_text(encoding="utf-8"))
        seed = manifest["sources"].pop("source.lib.raw.waivers")
        seed |= {"original_file_path": "waivers.csv", "raw_code": f"reader,percent\n1,{percent}\n"}
        manifest["nodes"]["seed.lib.waivers"] = seed
        text = json.dumps(manifest).replace("source.lib.raw.waivers", "seed.lib.waivers")
        path.write_text(text, encoding="utf-8")
        catalog = path.with_name("catalog.json")
        catalog.write_text(catalog.read_text("utf-8").replace("source.lib.raw.waivers", "seed.lib.waivers"), "utf-8")
        write_file(tmp_path / side, "waivers.csv", seed["raw_code"])
        (tmp_path / side / "models").mkdir()
        write_file(tmp_path / side, "models/fees.sql", "\n\n" + models["fees"])  # dbt strips what it records
    folders = tmp_path / "base", tmp_path / "new"
    alone = bizsem.review(*folders, jobs=1).to_json()
    assert alone["models"][0]["changes"][0]["edits"][0]["line"] == 4

    def remove_the_files(stage, done, total):
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)

    monkeypatch.delattr("bizsem.warehouse.review.reviewing.ColumnReview")  # nothing is left to this process
    assert bizsem.review(*folders, scheduler=scheduler, progress=remove_the_files).to_json() == alone


@slow
def test_users_text_stays_text_in_the_comment(tmp_path):
    base = {"odd": "select id as \"a|b</code>@all\", state from {{ source('raw', 'loans') }} where state <> '```'"}
    folders = write(tmp_path / "base", base, []), write(tmp_path / "new", edited("odd", "id as", "-id as", base), [])
    comment = run("review", *folders, "--format", "markdown").stdout
    assert comment.startswith("### ✗ bizsem: 1 model changes\n\nThe cause is at")
    assert "````diff\n- select id as" in comment
    assert "<summary><code>odd: a|b&lt;/code&gt;@all</code></summary>" in comment
    assert r"| ✗ | odd (edited) | changes | ` a\|b</code>@all; " in comment


@slow
def test_a_policy_says_which_metrics_move(tmp_path):
    _, found = reviewed(tmp_path, PLUS, options={"policy": write_file(tmp_path, "p.bz", POLICY)})
    assert (found["owed"]["status"], found["lent"]["status"]) == ("changes", "cannot change")


@slow
def test_real_data_gives_counts_and_no_value(tmp_path, folders):
    (tmp_path / "data").mkdir()
    loans = "id,book,reader,lent_on,days,state,fee\n1,1,7,2026-03-01,2,back,731.25\n2,1,8,2026-03-02,2,back,5\n"
    for name, text in {"loans": loans, "books": "id,shelf\n1,a\n", "waivers": "reader,percent\n7,10\n"}.items():
        write_file(tmp_path / "data", f"{name}.csv", text)
    done = run("review", *folders, "--data", tmp_path / "data", "--format", "json")
    fees, daily = (each["data"] for each in json.loads(done.stdout)["models"])
    assert (fees["old_rows"], fees["lost"], fees["gained"]) == (2, 1, 1)  # it has no key
    assert daily == {"reason": None, "old_rows": 2, "new_rows": 2, "lost": 0, "gained": 0, "changed": {"due": 1}}
    assert "731" not in done.stdout


def test_a_partial_compilation_borrows_the_other_versions_sql(tmp_path):
    new = write(tmp_path / "new", edited("daily", "as loans,", "as loans, 1 as one,"), schema="pull_7")
    manifest = json.loads((new / "manifest.json").read_text(encoding="utf-8"))
    for name in ("stg_loans", "stg_books", "fees"):
        del manifest["nodes"][f"model.lib.{name}"]["compiled_code"]
    write_file(new, "manifest.json", json.dumps(manifest).replace('\\"pull_7\\".\\"fees', '\\"main\\".\\"fees'))
    review = bizsem.review(write(tmp_path / "base"), new)
    assert [(each["name"], each["status"]) for each in review.models] == [("daily", "cannot change")]


@pytest.mark.parametrize("is_same_run", [True, False])
def test_fusion_leaves_the_sql_in_files(tmp_path, is_same_run):
    new = write(tmp_path / "new", edited("daily", "as loans,", "as loans, 1 as one,"))
    manifest = json.loads((new / "manifest.json").read_text(encoding="utf-8"))
    manifest["metadata"] |= {"dbt_version": "2.0.0", "invocation_id": "a"}
    (new / "compiled" / "lib" / "models").mkdir(parents=True)
    for name in MODELS:
        entry = manifest["nodes"][f"model.lib.{name}"]
        entry |= {"raw_code": "--placeholder--", "resource_type": "model"}
        write_file(new / "compiled" / "lib" / "models", f"{name}.sql", entry.pop("compiled_code"))
    results = [{"unique_id": f"model.lib.{name}"} for name in MODELS]
    write_file(
        new, "run_results.json", json.dumps({"metadata": {"invocation_id": "ab"[not is_same_run]}, "results": results})
    )
    write_file(new, "manifest.json", json.dumps(manifest))
    if is_same_run:
        assert [each["added_columns"] for each in bizsem.review(write(tmp_path / "base"), new).models] == [["one"]]
    else:
        with pytest.raises(bizsem.UsageError, match="has no compiled SQL"):
            bizsem.review(write(tmp_path / "base"), new)


def test_without_a_catalog_the_remedy_is_named(folders):
    for folder in folders:
        (folder / "catalog.json").unlink()
    review = bizsem.review(*folders, jobs=1)
    assert review.exit_code == 3
    assert "dbt docs generate" in review.models[0]["columns"]["due"]["reason"]


def test_a_target_that_is_older_than_its_project_is_refused(tmp_path):
    (tmp_path / "models").mkdir()
    write_file(tmp_path, "dbt_project.yml", "name: lib")
    for name, template in PLUS.items():
        write_file(tmp_path / "models", f"{name}.sql", template)
    with pytest.raises(bizsem.UsageError, match="fees has changed"):
        bizsem.review(write(tmp_path / "base"), write(tmp_path / "target"))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"select": "tag:none"}, "selects nothing"), ({"dialect": "cobol"}, "cobol"), ({"jobs": 0}, "at least one job")],
)
def test_bad_options(folders, options, message):
    with pytest.raises(bizsem.UsageError, match=message):
        bizsem.review(*folders, **options)


def test_two_warehouses_are_not_compared(tmp_path):
    with pytest.raises(bizsem.UsageError, match="different warehouses"):
        bizsem.review(write(tmp_path / "base"), write(tmp_path / "new", tests=KEYS, adapter="snowflake"))
