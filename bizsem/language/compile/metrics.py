"""Metric declarations to `Metric`s."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from bizsem.base.diagnostics import PolicyError
from bizsem.base.values import GRAINS, Value
from bizsem.ir import build, rewrite, types
from bizsem.ir.nodes import Binder, Expr, Parameter
from bizsem.ir.policy import KNOWN_BY, REQUEST_PARAMETERS, Choice, Metric, Requirement, Term, Total
from bizsem.ir.schema import Column, as_day
from bizsem.ir.types import Kind, Type
from bizsem.language.compile import literals, thresholds
from bizsem.language.compile.expressions import SCALARS, check_size, compile_expression
from bizsem.language.compile.problems import twice
from bizsem.language.compile.scope import Scope
from bizsem.language.syntax import Syntax


def helpers_of(nodes: list[Syntax], scope: Scope) -> dict[str, Syntax]:
    helpers = dict(scope.helpers)
    for node in nodes:
        with scope.problems.caught():
            if node[0].name in helpers:
                raise twice(f"the helper {node[0].name}", node[0], helpers[node[0].name][0].span)
            helpers[node[0].name] = node
            _check_parameters(node[1])
    return helpers


def _check_parameters(parameters: Syntax) -> None:
    seen: set[str] = set()
    for parameter in parameters:
        if parameter.name in seen:
            raise twice(f"the parameter {parameter.name}", parameter, None)
        seen.add(parameter.name)


def compile_metric(node: Syntax, scope: Scope, aliases: Mapping[str, Column], earlier: Mapping[str, Metric]) -> Metric:
    name, problems = node[0].name, scope.problems
    if name in earlier:
        raise twice(f"the metric {name}", node[0], earlier[name].span)
    scope = replace(scope, helpers=helpers_of(node.all("helper"), scope))
    choices: dict[str, Choice] = {}
    for part in node.all("choice"):
        with problems.caught(defines=part[0].name):
            if part[0].name in choices:
                raise twice(f"the choice {part[0].name}", part[0], choices[part[0].name].span)
            choices[part[0].name] = _choice(part, scope, aliases)
            choices |= thresholds.operator_choices(part, choices)
    scope = replace(scope, choices=choices)
    requirements, terms = [], []
    for part in node.all("requirement"):
        with problems.caught():
            condition = _without_rows(part[0], scope, Kind.BOOL, "a requirement is about choices")
            requirements.append(Requirement(condition, literals.string(part[1]), part.span))
    for part in node.all("term"):
        with problems.caught():
            terms.append(_term(part, replace(scope, in_metric=True)))
    own = Total(name, tuple(terms), _is_distinct(node.all("term"), terms))
    description = literals.optional_string(node[1])
    metric = Metric(name, description, choices, tuple(requirements), (own,), own.parameter, node[0].span)
    return _with_formula(metric, node, scope, earlier)


def _without_rows(node: Syntax, scope: Scope, kind: Kind, why: str) -> Expr:
    value = compile_expression(node, scope, kind)
    if rewrite.find(Binder, value):
        raise node.error(f"this reads a table, but {why}")
    return value


def _choice(node: Syntax, scope: Scope, aliases: Mapping[str, Column]) -> Choice:
    name, question, form = node
    if name.name in scope.helpers:
        raise twice(f"the name {name.name}", name, scope.helpers[name.name][0].span, "rename the choice or the helper")
    if name.name in (*REQUEST_PARAMETERS, KNOWN_BY.name) or name.name.startswith(("total of ", "metric ")):
        raise name.error(f"a choice cannot be called {name.name}", "bizsem uses that name itself")
    choice = Choice(name.name, literals.optional_string(question), types.TEXT, span=name.span)
    if form.kind == "options":
        options: dict[str, str | None] = {}
        for option, description in form:
            if option.name in options:
                raise twice(f"the option {option.name}", option, None)
            if option.name in ("true", "false", "null"):
                raise option.error(f"an option cannot be called {option.name}", f"write choice {name.text} bool")
            options[option.name] = literals.optional_string(description)
        return replace(choice, type=Type(Kind.TEXT, values=tuple(options)), options=options)
    if form.kind == "set_of":
        return replace(choice, type=Type(Kind.SET, values=_members(form[0], scope)))
    domain = replace(literals.column_type(form[0], aliases, scope.problems), name=name.name)
    if domain.type.kind == Kind.NULL:
        raise form.error("a choice cannot have the type `other`")
    domain = literals.narrowed(domain, form[1]) if form[1] else domain
    return replace(choice, type=domain.type, domain=domain)


def _members(node: Syntax, scope: Scope) -> tuple[Value, ...]:
    if node.kind == "list":
        values = tuple(dict.fromkeys(map(literals.literal, node)))
        if len({types.type_of(value).kind for value in values}) != 1 or None in values:
            raise node.error("a set is made of one or more values of one kind")
        return values
    table = scope.schema.tables[scope.problems.resolve(node[0], scope.schema.tables, "table")]
    column = table.columns[scope.problems.resolve(node[1], table.columns, "column", table.name)]
    if column.type.values is None:
        raise node.error(f"{node.text} does not list its values", 'declare them on the column: in ["a", "b"]')
    return column.type.values


def _term(node: Syntax, scope: Scope) -> Term:
    verb, name, table, *parts = node
    problems, faults_before = scope.problems, len(scope.problems)
    scope, var = scope.bind(name.name, problems.resolve(table, scope.schema.tables, "table"))
    clauses: dict[str, Syntax] = {}
    for part in parts:
        if part.kind in clauses:
            raise twice(f"`{part.kind}`", part, clauses[part.kind].span)
        clauses[part.kind] = part
    header = replace(verb, span=replace(verb.span, end=table.span.end))
    if verb.kind in ("add", "subtract") and "amount" not in clauses:
        raise header.error("this term has no amount", "add an `amount` clause, or `count` the rows")
    if verb.kind not in ("add", "subtract") and "amount" in clauses:
        raise clauses["amount"].error("a count has no amount", "to sum amounts, write `add`")

    def clause(expression: Syntax, *kinds: Kind) -> Expr:
        with problems.caught():
            return compile_expression(expression, scope, *kinds)
        return build.NULL

    where = clause(clauses["where"][0], Kind.BOOL) if "where" in clauses else build.TRUE
    day = as_day(clause(clauses["on"][0], Kind.DATE, Kind.TIMESTAMP), scope.schema.zone) if "on" in clauses else None
    if verb.kind == "count_distinct":
        amount = clause(verb[0], *SCALARS)
    else:
        amount = clause(clauses["amount"][0], Kind.NUMBER) if "amount" in clauses else build.const(1)
    dimensions: dict[str, Expr] = {}
    for label, value in clauses.get("by", ()):
        if label.name in GRAINS:
            raise label.error(f"every term can already be split by {label.name}", "it comes from the `on` date")
        if label.name in dimensions:
            raise twice(f"the dimension {label.name}", label, None)
        dimensions[label.name] = clause(value, *SCALARS)
    if len(problems) > faults_before:
        raise PolicyError()
    sign = -1 if verb.kind == "subtract" else 1
    return Term(sign, var, build.and_(where, scope.known(var)), day, amount, tuple(dimensions.items()), header.span)


def _is_distinct(nodes: list[Syntax], terms: list[Term]) -> bool:
    distinct = [node for node in nodes if node[0].kind == "count_distinct"]
    if distinct and len(distinct) < len(nodes):
        raise distinct[0][0].error(
            "a distinct count cannot be mixed with sums", "make it a metric of its own, and combine the two"
        )
    if distinct and len({term.amount.kind for term in terms}) > 1:
        raise distinct[-1][0].error("the terms of a distinct count must count values of one kind")
    return bool(distinct)


def _with_formula(metric: Metric, node: Syntax, scope: Scope, earlier: Mapping[str, Metric]) -> Metric:
    """Apply `result` or `= …`, taking in the totals and choices of each metric that it names."""
    results, has_terms = node.all("result", "formula"), bool(node.all("term"))
    if len(results) > 1:
        raise twice("`result`", results[1], results[0].span)
    if results:
        stand_ins = {name: Parameter(types.RATIONAL, f"metric {name}") for name in earlier}
        names = stand_ins | ({"total": metric.formula} if has_terms else {})
        formula = _without_rows(results[0][0], replace(scope, names=names), Kind.NUMBER, "a result combines totals")
        if has_terms and metric.formula not in rewrite.walk(formula):
            raise results[0].error("this result ignores the metric's terms", "their sum is called total")
        used = [earlier[name] for name, stand_in in stand_ins.items() if stand_in in rewrite.walk(formula)]
        metric = replace(metric, totals=metric.totals if has_terms else ())
        for other in used:
            metric = _absorb(metric, other, results[0])
        metric = replace(metric, formula=rewrite.replace(formula, {stand_ins[m.name]: m.formula for m in used}))
        check_size(results[0][0], metric.formula.depth, metric.formula.size)
    if not has_terms and not (results and metric.totals):
        raise node[0].error(f"the metric {metric.name} counts nothing", "give it an `add`, `subtract` or `count` term")
    _check_dimensions(metric, node[0])
    return metric


def _absorb(metric: Metric, other: Metric, node: Syntax) -> Metric:
    for name, choice in other.choices.items():
        if name in metric.choices and metric.choices[name].type != choice.type:
            raise node.error(f"this combines two different choices called {name}", "rename one of them")
    return replace(
        metric,
        choices={**other.choices, **metric.choices},
        requirements=tuple(dict.fromkeys((*metric.requirements, *other.requirements))),
        totals=tuple(dict.fromkeys((*metric.totals, *other.totals))),
    )


def _check_dimensions(metric: Metric, node: Syntax) -> None:
    kinds: dict[str, Kind] = {}
    for name, value in (each for total in metric.totals for term in total.terms for each in term.dimensions):
        if value.kind != Kind.NULL and kinds.setdefault(name, value.kind) != value.kind:
            raise node.error(f"the dimension {name} is {kinds[name]} in one term and {value.kind} in another")
