"""Target folders as dbt would write them, over a policy that is small enough to check quickly."""

import json
import re

POLICY = """
table sales {
  id       int in 1..1000 key
  sold_on  date in 2020-01-01..2030-12-31
  status   text in ["paid", "void"]
  channel  text in ["web", "pos"]
  amount   decimal(12, 2) in 0..1000
}

metric takings {
  add s in sales
    where  s.status = "paid"
    on     s.sold_on
    amount s.amount
    by     channel = s.channel
}

request {
  period = 2026-03
}
"""
SALES_TYPES = {"id": "INTEGER", "sold_on": "DATE", "status": "TEXT", "channel": "TEXT", "amount": "DECIMAL(12,2)"}
SALES = '"db"."raw"."sales"'
PAID = f"select * from {SALES} where status = 'paid'"
DAILY = """select sold_on as date_day, channel, sum(amount) as takings from "db"."main"."paid" group by all"""


def calendar(first, last):
    return f"select range::date as date_day from range(date '{first}', date '{last}' + 1, interval 1 day)"


def model(sql, **fields):
    return {"kind": "model", "schema": "main", "compiled_code": sql, **fields}


def source(**fields):
    return {"kind": "source", "schema": "raw", "source_name": "till", **fields}


def write_target(folder, nodes, catalog=None, adapter="duckdb"):
    """`nodes` maps the ends of unique ids to SQL or to entries. The source till.sales is there unless it is None."""
    entries = {}
    for key, given in {"till.sales": source(), **nodes}.items():
        if given is not None:
            entry = model(given) if isinstance(given, str) else dict(given)
            name = entry.setdefault("name", key.rpartition(".")[2])
            defaults = {"database": "db", "package_name": "shop", "original_file_path": f"models/{name}.sql"}
            entries[f"{entry.pop('kind')}.shop.{key}"] = {**defaults, **entry}
    ids = {(e["schema"], e.get("alias") or e.get("identifier") or e["name"]): id_ for id_, e in entries.items()}
    for entry in entries.values():
        read = re.findall(r'"db"\."(\w+)"\."(\w+)"', entry.get("compiled_code") or "")
        entry.setdefault("depends_on", {"nodes": [ids[name] for name in read if name in ids]})
    target = folder / "target"
    target.mkdir(exist_ok=True)
    _write(target / "manifest.json", entries, metadata={"adapter_type": adapter})
    if catalog:
        columns = {id_: {"columns": {c: {"type": t} for c, t in types.items()}} for id_, types in catalog.items()}
        _write(target / "catalog.json", columns)
    return target


def _write(path, entries, **more):
    sources = {id_: entry for id_, entry in entries.items() if id_.startswith("source.")}
    nodes = {id_: entry for id_, entry in entries.items() if id_ not in sources}
    path.write_text(json.dumps({**more, "nodes": nodes, "sources": sources}), encoding="utf-8")


def wide_graph(fault=""):
    """40 models and over 115 CTEs, with diamonds, a source of 65 columns, 49 outputs and a spine of 2,922 days."""
    nodes = {"step_0": f"with base as (select * from {SALES}), final as (select * from base) select * from final"}
    for at in range(1, 37):
        before = f'"db"."main"."step_{at - 1}"'
        joined = f'select a.* from a join "db"."main"."step_{at // 2}" b using (id)' if at % 4 == 0 else "from a"
        nodes[f"step_{at}"] = f"with a as (select * from {before}), b as ({joined}), final as (from b) from final"
    nodes["paid"] = f"""with a as (from "db"."main"."step_36"), b as (from a where status = 'paid' {fault}) from b"""
    nodes["days"] = f"with spine as ({calendar('2019-01-01', '2026-12-31')}) from spine"
    outputs = ", ".join(f"max(extra_{at}) as output_{at}" for at in range(47))
    nodes["mart"] = f"""
        with daily as (select sold_on as date_day, sum(amount) as takings, {outputs}
            from "db"."main"."paid" group by 1),
        final as (select * from "db"."main"."days" left join daily using (date_day))
        select * from final"""
    types = {**SALES_TYPES, "amount": "FLOAT", **{f"extra_{at}": "FLOAT" for at in range(60)}}
    return nodes, {"source.shop.till.sales": types}
