"""dbt models in a project, and that a plain check does without these parts."""

import json
import subprocess
import sys

import pytest
from workspace import TOP


def model(name, where):
    return {
        "name": name,
        "package_name": "shop",
        "schema": "main",
        "original_file_path": f"models/{name}.sql",
        "depends_on": {"nodes": ["source.shop.raw.sales"]},
        "compiled_code": f"SELECT sold_on, sum(amount) AS total FROM main.sales WHERE {where} GROUP BY 1",
    }


@pytest.fixture
def models(project):
    nodes = {"model.shop.right": model("right", "true"), "model.shop.wrong": model("wrong", "region = 'north'")}
    sources = {
        "source.shop.raw.sales": {"name": "sales", "source_name": "raw", "schema": "main", "identifier": "sales"}
    }
    project.write("dbt/target/manifest.json", json.dumps({"nodes": nodes, "sources": sources}))
    project.write("dbt/models/wrong.sql", "{{ a template }}")
    project.write("bizsem.toml", TOP + 'dbt = "dbt/target"\n[[check]]\nmodels = ["right", "wrong"]\nvalue = "total"')
    return project


@pytest.mark.slow
def test_bound_models(models, monkeypatch):
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    assert models.verdicts("--select", "right") == [("right", "agrees")]
    code, out, _ = models.run("check", "--format", "github")
    assert (code, out.count("::error")) == (1, 1)
    assert "\n::error file=dbt/models/wrong.sql," in f"\n{out}"


@pytest.mark.slow
def test_a_unit_test_replaces_only_its_own_file(models):
    flags = ["--dbt", "dbt/target", "--select", "wrong", "--policy", "policies/v1.bz", "--value", "total"]
    for _ in range(2):
        assert models.run("check", *flags, "--ledgers", "4", "--dbt-unit-test", "t.yml")[0] == 1
    assert "model: wrong\n" in (models.folder / "t.yml").read_text(encoding="utf-8")
    models.write("t.yml", "unit_tests: [mine]")
    assert "bizsem did not write it" in models.error(*flags, "--dbt-unit-test", "t.yml")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--select", "right"], "pass --dbt target"),
        (["--dbt", "dbt/target", "reports/all.sql"], "name one with --select"),
        (["reports/all.sql", "--dbt-unit-test", "t.yml"], "needs a dbt model"),
    ],
)
def test_dbt_flags_go_together(project, arguments, words):
    assert words in project.error(*arguments, "--policy", "policies/v1.bz")


@pytest.mark.slow
def test_a_plain_check_imports_none_of_this(project):
    script = "import sys; from bizsem.app.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    arguments = ["check", "reports/all.sql", "--policy", "policies/v1.bz", "--ledgers", "1"]
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, check=True)
    loaded = set(done.stdout.decode(errors="replace").split())
    assert "bizsem.search.check" in loaded
    assert not loaded & {
        "bizsem.warehouse.dbt",
        "bizsem.warehouse.data.results",
        "bizsem.warehouse.project",
        "bizsem.app.report.junit",
        "duckdb",
    }
