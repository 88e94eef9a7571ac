"""Banks and predictions in each form that people keep them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write

from bizsem.base.diagnostics import UsageError
from bizsem.research.scoring.bank import Question, read_bank
from bizsem.research.scoring.layout import open_bank
from bizsem.research.scoring.predictions import with_predictions

RECORDS = [
    {"id": "a", "gold": "SELECT 'é'", "predicted": "SELECT 1", "database": "db", "tier": 1, "category": "c"},
    {"id": 7, "gold": "SELECT\n2", "predicted": "SELECT 3", "distractors": ["SELECT 4", {"sql": "SELECT 5"}]},
]
QUESTIONS = [
    Question("a", "SELECT 'é'", "SELECT 1", "db", "1", "c"),
    Question("7", "SELECT\n2", "SELECT 3", distractors=("SELECT 4", "SELECT 5")),
]
LINES = "\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS)
GOLD = [Question("0", "SELECT 0", database="x"), Question("1", "SELECT 1", database="y")]
MARK = "\t----- bird -----\t"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS, indent=2, ensure_ascii=False),
        json.dumps({"version": 3, "questions": RECORDS}),
        json.dumps({str(each["id"]): {k: v for k, v in each.items() if k != "id"} for each in RECORDS}),
        LINES,
        "```json\n" + json.dumps(RECORDS, indent=2) + "\n```",
        "// from the second run\n" + LINES.replace("}\n", "},\n"),
        "\n" + LINES.replace("}\n", "}\r\n\r\n") + "\r\n",
        LINES.replace('"gold"', '"Gold SQL"').replace('"predicted"', '"predictedSql"').replace("database", "db_id"),
    ],
    ids=["array", "wrapped", "by id", "lines", "fenced", "commented", "blank lines", "other names"],
)
def test_every_form_reads_alike(tmp_path, text, encoding):
    (tmp_path / "bank").write_bytes(text.encode(encoding))
    assert read_bank(tmp_path / "bank") == QUESTIONS


def test_spider_and_bird_records(tmp_path):
    spider = {"db_id": "x", "query": "SELECT 0", "question": "?", "sql": {"select": []}}
    bird = {"question_id": 0, "db_id": "y", "evidence": "", "SQL": "SELECT 1", "difficulty": "simple"}
    assert read_bank(write(tmp_path, "dev.json", json.dumps([bird, spider]))) == [
        Question("0", "SELECT 1", database="y", tier="simple"),
        Question("1", "SELECT 0", database="x"),
    ]


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ('{"id": "b", "gold": "SELECT', "this line is not JSON: unterminated string"),
        ("[" * 100_000, "this line is not JSON: it is nested too deeply, or holds too long a number"),
        ("12", "this record is not an object"),
        ('{"predicted": "SELECT 1"}', "it has no gold query"),
        ('{"gold": ["SELECT 1"]}', "the gold query is not text"),
        ('{"gold": "SELECT 1", "predicted": 1}', "the prediction is not text"),
        ('{"gold": "SELECT 1", "distractors": [1]}', "a distractor is not text"),
        ('{"gold": "SELECT 1", "dialect": "orakle"}', "there is no dialect orakle; did you mean oracle?"),
    ],
    ids=range(8),
)
@pytest.mark.parametrize("at", [0, 1, 2])
def test_a_bad_line_costs_only_its_own_record(tmp_path, line, problem, at):
    lines = LINES.split("\n")
    lines.insert(at, line)
    questions = read_bank(write(tmp_path, "b.jsonl", "\n".join(lines)))
    assert questions.pop(at).problem == f"b.jsonl:{at + 1}: {problem}"
    assert questions == QUESTIONS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("[]", "holds no question"),
        ('[\n{"gold": "SELECT 1"},\n{"gold": "SELECT 2"}\n', r"b.json:4:1: this is not JSON"),
        ('{"questions": [\n{"gold": "SELECT 1"},\n{"gold": "SELECT 2"}\n]', r"b.json:4:2: this is not JSON"),
        ('[{"question": "?"}]', "record 1: it has no gold query"),
    ],
)
def test_a_file_that_is_no_bank_is_refused(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        read_bank(write(tmp_path, "b.json", text))


@given(st.lists(st.text(st.characters(exclude_categories=["Cs", "Cc"]), max_size=8), min_size=1, max_size=4))
def test_no_character_splits_a_record(tmp_path_factory, texts):
    golds = [f"SELECT '{text}'" for text in texts]
    folder = tmp_path_factory.getbasetemp()
    as_json = "\n".join(json.dumps({"gold": gold}, ensure_ascii=False) for gold in golds)
    for text in (as_json, "\n".join(f"{gold}\tdb" for gold in golds)):
        assert [question.gold for question in read_bank(write(folder, "bank.txt", text))] == golds


def test_spiders_split_operators_are_mended_outside_quotes(tmp_path):
    (question,) = read_bank(write(tmp_path, "gold.sql", "SELECT a ! = '! =', b > = \"< =\"\tx"))
    assert question.gold == "SELECT a != '! =', b >= \"< =\""


def test_a_gold_file_may_have_tabs_in_its_sql_and_blank_lines_between_dialogues(tmp_path):
    questions = read_bank(write(tmp_path, "gold.sql", "SELECT\t0\tx\n\nSELECT 1\ty\t\nSELECT 2\n"))
    assert [(each.id, each.gold, each.database) for each in questions[:2]] == [
        ("0", "SELECT\t0", "x"),
        ("1", "SELECT 1", "y"),
    ]
    assert questions[2].problem == "gold.sql:4: no tab and database follow the SQL"


@pytest.mark.parametrize(
    ("text", "predicted"),
    [
        ("A\nB\n", ["A", "B"]),
        ("A\n\nB\n\n", ["A", "B"]),
        ("\nB", ["", "B"]),
        ("A\n\n", ["A", ""]),
        ("A\tx\nSELECT\tB\n", ["A", "SELECT\tB"]),
        (json.dumps({"1": f"B{MARK}y", "0": f"A\n{MARK}x"}), ["A", "B"]),
        (json.dumps({"0": 0, "1": f"B{MARK}y"}), ["", "B"]),
        (json.dumps({"1": "B"}), [None, "B"]),
        (json.dumps(["A", None]), ["A", ""]),
        (json.dumps([[1, f"B{MARK}y"], [0, f"A{MARK}x"]]), ["A", "B"]),
        ('{"id": 1, "sql": "B"}\n{"id": 0, "prediction": "A"}', ["A", "B"]),
        ('{"pred": "A"}\n{"pred": "B"}', ["A", "B"]),
    ],
)
def test_predictions_reach_their_questions(tmp_path, text, predicted):
    assert [each.predicted for each in with_predictions(GOLD, write(tmp_path, "p.txt", text))] == predicted


def test_birds_keys_are_positions_where_the_ids_are_those_of_a_larger_set(tmp_path):
    questions = [Question("1471", "SELECT 0"), Question("1", "SELECT 1")]
    file = write(tmp_path, "p.json", json.dumps({"0": "A", "1": "B"}))
    assert [each.predicted for each in with_predictions(questions, file)] == ["A", "B"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A\n", "has 1 prediction, but the bank has 2 questions"),
        ("SELECT\nA\nB\n", "has 3 predictions, but the bank has 2 questions"),
        (json.dumps({"1": "A", "2": "B"}), "record 2: the bank has no question 2"),
        ('{"id": 0, "sql": "A"}\n{"id": 0, "sql": "B"}', "several predictions for the question 0"),
    ],
)
def test_predictions_that_may_have_slipped_are_refused(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        with_predictions(GOLD, write(tmp_path, "p.txt", text))


def test_a_prediction_for_another_database_is_a_bad_record(tmp_path):
    first, second = with_predictions(GOLD, write(tmp_path, "p.txt", "A\ty\nB\ty"))
    assert first.problem == "p.txt:1: the prediction is for y, not for x"
    assert second.problem is None


def test_a_folder_is_read_only_if_its_files_leave_no_doubt(tmp_path):
    (tmp_path / "dev_databases").mkdir()
    write(tmp_path, "dev_tables.json", "[]")
    write(tmp_path, "dev_gold.sql", "SELECT 0\tx\n")
    write(tmp_path, "predict_dev.json", json.dumps({"0": f"A{MARK}x"}))
    bank = open_bank(tmp_path, None, None)
    assert (bank.file.name, bank.data.name, bank.questions[0].predicted) == ("dev_gold.sql", "dev_databases", "A")

    write(tmp_path, "pred.txt", "B")
    with pytest.raises(UsageError, match=r"more than one file of predictions .*pred.txt and predict_dev.json"):
        open_bank(tmp_path, None, None)
    assert open_bank(tmp_path, tmp_path / "pred.txt", None).questions[0].predicted == "B"
