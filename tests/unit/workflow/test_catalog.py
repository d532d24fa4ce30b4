import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from turnlog.domain.errors import Invalid
from turnlog.workflow.definition import Definition
from turnlog.workflow.editor_schema import editor_schema
from turnlog.workflow.loading.catalog import load_catalog
from turnlog.workflow.templates import EMPTY, holds, render

CHAT = "agents:\n  helper: {instructions: Be brief.}\nsteps: [helper]\nproduces: reply\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def test_short_forms_are_normalised(read, everything):
    definition, mistakes = read(everything)
    assert mistakes == []
    assert definition.inputs == {
        "language": "English",
        "since": "2024-02-01",
        "zip": "01234",
        "rate": 1.5,
        "note": None,
    }
    assert definition.mcp["local"].command == ["serve", "--port", "9000"]
    assert definition.mcp["local"].env == {"DEBUG": "true", "VERSION": "1.10"}
    assert definition.limits.turn_timeout == 5400
    assert definition.routes["offtopic"].produces == "reply"
    assert definition.routes["draft"].steps[3].if_ == "true"
    assert read(CHAT)[0].routes["main"].steps == ["helper"]


def test_a_stored_definition_keeps_its_version(read, everything):
    for definition in [read(everything)[0], *(workflow.definition for workflow in load_catalog(None).values())]:
        again = Definition.from_stored(definition.stored)
        assert (again.version, again.model_dump()) == (definition.version, definition.model_dump())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_the_version_does_not_depend_on_how_the_file_was_saved(read, everything, encoding, newline):
    saved = f"---\n{everything}\n---\n".replace("\n", newline).encode(encoding)
    assert read(saved)[0].version == read(everything)[0].version


def test_anchors_empty_keys_and_escapes_are_read(read):
    definition, _ = read(
        'agents:\n  a: &base {instructions: "\\ud83d\\ude00\\0", retries: 5}\n'
        "  b:\n    <<: *base\n    retries: 1\n    tools:\n    keep:\nlimits:\nsteps: [a, b]\n"
    )
    assert (definition.agents["b"].instructions, definition.agents["b"].retries) == ("😀\ufffd", 1)


def test_a_folder_adds_to_and_replaces_the_bundled_workflows(tmp_path):
    droppings = [".#a.yaml", "a.yaml~", "#a.yaml#", "._a.yaml", ".git/workflow.yaml", "b/orders.yaml", "notes.md"]
    write(tmp_path, {"a.yml": CHAT, "b/workflow.yaml": CHAT, "travel.yaml": CHAT} | dict.fromkeys(droppings, "["))
    catalog = load_catalog(tmp_path)
    assert set(catalog) == {"a", "b", *load_catalog(None)}
    assert list(catalog["travel"].definition.agents) == ["helper"]
    assert (catalog["a"].folder, catalog["b"].folder) == (tmp_path, tmp_path / "b")


def test_a_folder_may_itself_be_a_workflow(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path / "support", {"workflow.yaml": CHAT, "orders.yaml": "- 1"}))
    assert set(load_catalog(Path())) - set(load_catalog(None)) == {"support"}


def test_the_mistakes_of_all_files_are_raised_together(tmp_path):
    write(tmp_path, {"a.yaml": CHAT, "a.yml": CHAT, "b c.yaml": CHAT, "d.yaml": CHAT + "thread: shared"})
    with pytest.raises(Invalid) as raised:
        load_catalog(tmp_path)
    places = [line.partition(": ")[0] for line in raised.value.error.splitlines()]
    assert places == [f"{tmp_path}/{place}" for place in ("a.yml:1", "b c.yaml:1", "d.yaml:5")]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(Invalid, match=r"nowhere.*No such file"):
        load_catalog(tmp_path / "nowhere")


def test_the_published_schema_is_current():
    published = Path(__file__).parents[3] / "docs/workflow.schema.json"
    assert published.read_text() == editor_schema(), "See turnlog.workflow.editor_schema for the command."


def test_the_schema_accepts_what_loads_and_refuses_typos(everything):
    schema = json.loads(editor_schema())
    Draft202012Validator.check_schema(schema)
    validator, parse = Draft202012Validator(schema), YAML(typ="safe", pure=True).load
    bundled = [(w.folder / "workflow.yaml", w.folder / f"{name}.yaml") for name, w in load_catalog(None).items()]
    for text in [everything, CHAT, *(file.read_text() for files in bundled for file in files if file.exists())]:
        validator.validate(parse(text))
    for old, new in ("until:", "untill:"), (", max: 3", ""), ("keep: 3", "keep: -1"), ("routes:", "steps: a\nroutes:"):
        assert not validator.is_valid(parse(everything.replace(old, new)))


def test_an_agent_that_has_not_run_is_empty_however_it_is_used():
    names = {"critic": EMPTY}
    assert render("{{ critic.title }}{{ critic.strip() }}{{ critic.scores[0].count }}", names) == ""
    assert render("{{ [critic, {'ok': true, 'notes': critic}] }}", names) == '["",{"ok":true}]'
    assert not holds("critic.approved or critic.score > 3 or 3 >= critic.score or critic.title", names)
