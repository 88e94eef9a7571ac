import json

import pytest
from libraries import KEYS, MODELS, key, reviewed, write
from support import run

from bizsem.app.cli import main
from bizsem.base.diagnostics import QueryError
from bizsem.engines import Engine
from bizsem.warehouse.dbt.branches import for_run
from bizsem.warehouse.dbt.manifest import load_project

slow = pytest.mark.slow
BY_LOAD = "loaded_at > (select max(loaded_at) from {{ this }})"
BY_DAY = "lent_on > (select max(lent_on) from {{ this }})"
FROM_LAST_DAY = "lent_on >= (select max(lent_on) from {{ this }})"
LOOKBACK = "lent_on >= (select max(lent_on) - 3 from {{ this }})"
UNSEEN = "loan_id not in (select loan_id from {{ this }})"
LOADED = {"loaded_at_field": "loaded_at"}
DAILY = {"meta": {"bizsem": {"arrives_by": "lent_on"}}}


def late(by):
    return {"meta": {"bizsem": {"arrives_by": "lent_on", "late_by": by}}}


def log(watermark, columns="loan_id, lent_on, loaded_at", rest=""):
    branch = f"{{% if is_incremental() %}}where {watermark}{{% endif %}}"
    return {**MODELS, "log": f"select {columns} from {{{{ ref('stg_loans') }}}}\n{branch}\n{rest}"}


def settings(source, **config):
    return {"loans": source, "log": {"config": {"materialized": "incremental", **config}}}


def judged(tmp_path, models, source, tests=KEYS, later=False, **config):
    done = run(
        "incremental", write(tmp_path, models, tests, settings(source, **config), later=later), "--format", "json"
    )
    (model,) = json.loads(done.stdout)["models"]
    assert done.returncode == {"changes": 1, "unresolved": 3}.get(model["status"], 0)
    return model


@slow
@pytest.mark.parametrize(
    ("watermark", "source", "strategy", "agrees"),
    [
        (BY_LOAD, LOADED, "append", True),
        (BY_LOAD, {}, "append", False),
        (UNSEEN, {}, "append", True),
        (BY_DAY, DAILY, "merge", False),
        (FROM_LAST_DAY, DAILY, "append", False),
        (FROM_LAST_DAY, DAILY, "delete+insert", True),
        (LOOKBACK, late("3 days"), "merge", True),
        (LOOKBACK, late("4 days"), "delete+insert", False),
    ],
)
def test_watermarks(tmp_path, watermark, source, strategy, agrees):
    model = judged(tmp_path, log(watermark), source, incremental_strategy=strategy, unique_key="loan_id")
    assert model["status"] in (("cannot change", "no change found") if agrees else ("changes",))
    assert agrees or 1 in {row["bizsem_load"] for row in model["witness"]["tables"]["loans"]}


@slow
@pytest.mark.parametrize(("config", "agrees"), [({}, True), ({"merge_exclude_columns": ["loans"]}, False)])
def test_a_merge_updates_only_its_columns(tmp_path, config, agrees):
    models = log(FROM_LAST_DAY, "lent_on, count(*) as loans", "group by 1")
    model = judged(tmp_path, models, DAILY, later=True, incremental_strategy="merge", unique_key=["lent_on"], **config)
    assert (model["status"] != "changes", model["reason"] is None or agrees) == (agrees, True)


@slow
def test_the_runs_are_tried_in_batches(tmp_path, monkeypatch):
    batches, run_batch = [], Engine.run_batch
    monkeypatch.setattr(Engine, "run_batch", lambda *given: batches.append(run_batch(*given)) or batches[-1])
    assert main(["incremental", str(write(tmp_path, log(BY_DAY), KEYS, settings(LOADED)))]) == 1
    assert batches and None not in batches


@slow
def test_the_models_own_test_is_no_assumption(tmp_path):
    assert judged(tmp_path, log(UNSEEN), {}, tests=key("log", "loan_id"))["status"] == "changes"


@pytest.mark.parametrize(
    ("source", "config", "reason"),
    [
        ({}, {"incremental_strategy": "microbatch"}, "the strategy microbatch"),
        ({}, {"unique_key": "loan"}, "did you mean loan_id"),
        (late("soon"), {}, "late_by"),
        ({}, {"incremental_strategy": "merge", "unique_key": "loan_id", "skip_matched_step": True}, "skip_matched"),
    ],
)
def test_what_is_not_modelled_is_unresolved(tmp_path, source, config, reason):
    assert reason in judged(tmp_path, log(BY_DAY), source, **config)["reason"]


@slow
def test_a_review_sees_an_edit_of_only_the_branch(tmp_path):
    review, models = reviewed(tmp_path, log(BY_DAY), log(BY_LOAD), settings=settings(LOADED))
    assert (review.exit_code, models["log"]["rows"]["status"]) == (1, "cannot change")
    same_fault = log("lent_on - 1 >= (select max(lent_on) from {{ this }})")
    review, models = reviewed(tmp_path, same_fault, log(BY_DAY), settings=settings(LOADED))
    assert (review.exit_code, models["log"]["incremental"]["as_before"]) == (0, True)


@slow
@pytest.mark.parametrize(
    ("column", "is_stamp"),
    [("current_timestamp", True), ("current_date - lent_on", False), ("days + day(now())", False)],
)
def test_only_a_stamp_may_read_the_clock(tmp_path, column, is_stamp):
    model = judged(tmp_path, log(BY_LOAD, f"loan_id, loaded_at, {column} as seen"), LOADED)
    assert model["status"] == ("cannot change" if is_stamp else "unresolved")
    assert any(each.startswith("seen is left out") for each in model["assumed"]) == is_stamp


@slow
def test_a_fault_that_the_base_had_is_no_change_beside_a_new_column(tmp_path):
    wider = log(BY_DAY, "loan_id, lent_on, loaded_at, days")
    review, models = reviewed(tmp_path, wider, log(BY_DAY), settings=settings(LOADED))
    assert (review.exit_code, models["log"]["incremental"]["as_before"]) == (0, True)


@pytest.mark.parametrize("later", [False, True])
def test_either_text_gives_the_other(tmp_path, later):
    branches = "{% if is_incremental() %}where id > (select max(id) from {{ this }}){% else %}where true{% endif %}"
    models = {"log": f"select id from {{{{ source('raw', 'loans') }}}} {branches}"}
    given, other = (
        load_project(write(tmp_path / f"{each}", models, [], settings({}), later=each)) for each in (later, not later)
    )
    derived = for_run(given, given.model("log"), "duckdb", is_later=not later)
    assert derived.compiled.text.split() == other.model("log").compiled.text.split()


def test_a_branch_with_a_macro_is_not_guessed(tmp_path):
    project = load_project(write(tmp_path, log("lent_on > {{ lookback(this) }}"), [], settings({})))
    with pytest.raises(QueryError, match="cannot be derived"):
        for_run(project, project.model("log"), "duckdb", is_later=True)
