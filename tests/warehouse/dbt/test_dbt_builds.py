"""Compiled SQL that is not what dbt would build now gets no verdict."""

import hashlib
import json

import pytest
from dbt_targets import DAILY, PAID, POLICY, model, write_target

import bizsem

RATES = "channel,share\nweb,1\npos,1\n"
KEEP = "{% macro keep(status) %}\n  status = '{{ status }}'\n{% endmacro %}"
FILES = {
    "dbt_project.yml": "name: 'shop'\n",
    "models/mart.sql": "\nselect 1\nfrom {{ ref('paid') }}\n\n",
    "models/paid.sql": "select *\nwhere {{ paid_only() }}\n",
    "models/inner.sql": "select 3\n",
    "models/unrelated.sql": "select 4\n",
    "seeds/shares.csv": RATES,
    "macros/filters.sql": f"{KEEP}\n\n{{% macro unused() %}}1{{% endmacro %}}\n",
}


def recorded(file):
    text = FILES[file].strip()
    checksum = {"name": "sha256", "checksum": hashlib.sha256(text.encode()).hexdigest()}
    return {"original_file_path": file, "checksum": checksum, "raw_code": "" if file.endswith(".csv") else text}


@pytest.fixture
def project(tmp_path):
    parents = ["source.shop.till.sales", "model.shop.inner", "seed.shop.shares"]
    nodes = {
        "mart": model(DAILY, **recorded("models/mart.sql")),
        "paid": model(
            PAID, depends_on={"nodes": parents, "macros": ["macro.lib.paid_only"]}, **recorded("models/paid.sql")
        ),
        "inner": model("select 3", config={"materialized": "ephemeral"}, **recorded("models/inner.sql")),
        "unrelated": model("select 4", **recorded("models/unrelated.sql")),
        "shares": model(None, kind="seed", **recorded("seeds/shares.csv")),
    }
    path = write_target(tmp_path, nodes) / "manifest.json"
    macro = {"original_file_path": "macros/filters.sql", "macro_sql": KEEP}
    macros = {
        "macro.lib.paid_only": {**macro, "package_name": "lib", "depends_on": {"macros": ["macro.shop.keep"]}},
        "macro.shop.keep": {**macro, "name": "keep", "package_name": "shop"},
    }
    path.write_text(json.dumps({**json.loads(path.read_text()), "macros": macros}))
    (tmp_path / "policy.bz").write_text(POLICY)
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, newline="")
    return tmp_path


def told(project):
    (result,) = bizsem.check(policy=project / "policy.bz", dbt=project / "target", select="mart", ledgers=2).results
    return result.reason or result.verdict


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "named"),
    [
        ("models/mart.sql", "model mart"),
        ("models/paid.sql", "model paid"),
        ("models/inner.sql", "model inner"),
        ("seeds/shares.csv", "seed shares"),
        ("macros/filters.sql", "macro keep"),
    ],
)
def test_a_file_that_changed_or_is_gone(project, file, named):
    (project / file).write_text(FILES[file].replace("s", "z"))
    assert f"the {named} has changed in {file} since it was compiled; run `dbt compile`" in told(project)
    (project / file).unlink()
    assert f"{file}, the file of the {named}, is gone" in told(project)


def test_line_ends_outer_blanks_and_other_code_raise_no_alarm(project):
    for name, text in FILES.items():
        (project / name).write_text(text.replace("unused", "other") + "\n", newline="\r\n")
    (project / "models/unrelated.sql").write_text("select 5")
    assert told(project) == "agrees"


@pytest.mark.slow
def test_a_target_without_its_project_is_checked(project):
    for name in FILES:
        (project / name).unlink()
    assert told(project) == "agrees"
    (project / "dbt_project.yml").write_text("name: another\n")
    assert told(project) == "agrees"


def test_an_incremental_branch_that_never_reads_its_own_table(judge, verdict):
    recent = "and sold_on >= '2026-03-29'"
    fields = {
        "raw_code": f"{PAID} {{% if is_incremental() %}} and sold_on >= '{{{{ since }}}}' {{% endif %}}",
        "config": {"materialized": "incremental"},
    }
    assert "dbt compile --full-refresh" in verdict({"paid": model(f"{PAID} {recent}", **fields), "mart": DAILY})
    _, finding = judge({"paid": model(PAID, **fields), "mart": DAILY})
    assert finding.verdict == "agrees"
    assert "The verdict is on a full build, not on the incremental runs of paid." in finding.notes


@pytest.mark.parametrize(
    ("moment", "sql", "matters"),
    [
        ("post-hook", "delete from {{ this }} where channel = 'pos'", True),
        ("post-hook", "UPDATE main.paid SET amount = 0", True),
        ("pre-hook", "delete from {{ source('till', 'sales') }} where amount > 5", True),
        ("pre-hook", "delete from {{ this }} where sold_on > current_date", False),
        ("post-hook", "grant select, update on {{ this }} to reader", False),
        ("post-hook", "insert into {{ target.schema }}.audit values ('{{ this }}')", False),
    ],
)
def test_hooks_matter_if_they_change_the_rows(verdict, moment, sql, matters):
    found = verdict({"paid": model(PAID, config={moment: [{"sql": sql}]}), "mart": DAILY})
    assert found.startswith(f"a {moment} of the model paid changes the rows" if matters else "agrees")
