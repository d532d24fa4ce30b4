"""The repository's Compose file and the one that `turnlog init` writes, each as near to started as we can get."""

import re
import shlex
import shutil

import pytest
from ruamel.yaml import YAML

from tests.support.api import Api, ok
from tests.support.doc_examples import DOCS, examples
from tests.support.forking import run_turnlog
from tests.support.model import ScriptedModel, Tools
from tests.system.newcomer.composed import PATH, SERVICES, Composed, compose_command, read_config
from turnlog.settings import DatabaseSettings
from turnlog_gateway.settings import GatewaySettings, JwtSettings
from turnlog_orchestrator.retention import RetentionSettings
from turnlog_orchestrator.webhooks.sender import WebhookSettings

ROOT = DOCS.parent
PASSWORDS, START = (each for each in examples("tutorial.md") if each.heading == "Deploy it")
needs_compose = pytest.mark.skipif(compose_command() is None, reason="needs Docker Compose 2.24 or later")


@pytest.fixture
def shop(tmp_path):
    assert run_turnlog(["init", "shop"], {"PATH": PATH}, tmp_path).returncode == 0
    return tmp_path / "shop"


def serves_the_shop(project, directory, image, settings=""):
    """The names of all the workflows that it serves."""
    assert '\nENTRYPOINT ["turnlog"]\n' in (project / "Dockerfile").read_text()
    shutil.copy(project / ".env.example", project / ".env")
    assert "_PASSWORD" in read_config(project).stderr

    with ScriptedModel() as model:
        with (project / ".env").open("a") as file:
            file.write(f"OPENAI_BASE_URL={model.url}\nOPENAI_API_KEY=sk-secret\nTURNLOG_MODEL=scripted\n")
            file.write(f"SHOP_TOKEN=for-tools\n{settings}")
        PASSWORDS.run(project)
        model.on("Example Books", Tools(("find_order", {"number": 1001})), lambda call: call.messages[-1]["content"])
        with Composed(project, directory, image) as composed:
            assert [name for name in SERVICES if not composed.is_healthy(name)] == []
            service, command = re.search(r"docker compose exec -T (\S+) turnlog (.*)\)", START.code).groups()
            key = composed.run(service, shlex.split(command)).stdout.strip()
            with Api(composed.url, key) as api, Api(composed.url) as stranger:
                assert "shipped" in api.conversation("shop").say("Where is order 1001?")["assistantReply"]
                assert stranger.get("/api/conversations").status_code == 401
                workflows = {workflow["name"] for workflow in ok(api.get("/api/workflows"))}

    def who_has(secret):
        return {name for name, service in composed.services.items() if secret in str(service.get("environment"))}

    assert who_has("sk-secret") == who_has("for-tools") == {"agent-worker"}
    password = composed.services["postgres"]["environment"]["POSTGRES_PASSWORD"]
    assert who_has(password) == {"postgres", "migrate", "gateway", "orchestrator"}
    return workflows


@needs_compose
def test_the_repositorys_file_serves_a_mounted_folder_and_the_bundled_workflows(shop, tmp_path):
    clone = tmp_path / "clone"
    clone.mkdir()
    for name in ("docker-compose.yml", "Dockerfile", ".env.example"):
        shutil.copy(ROOT / name, clone)
    (tmp_path / "mine").mkdir()
    shop.rename(tmp_path / "mine/shop")

    assert serves_the_shop(clone, tmp_path, {}, "TURNLOG_WORKFLOWS=../mine") == {"shop", "travel", "blog", "panel"}


@needs_compose
def test_a_projects_file_serves_the_workflow_in_its_image(shop, tmp_path):
    copied_to = re.search(r"^WORKDIR (\S+)$", (shop / "Dockerfile").read_text(), re.MULTILINE)[1]
    image = {copied_to: tmp_path / "image" / copied_to.lstrip("/")}
    shutil.copytree(shop, image[copied_to])

    assert serves_the_shop(shop, tmp_path, image) == {"shop"}


@pytest.mark.parametrize(
    ("service", "groups"),
    [("gateway", [GatewaySettings, JwtSettings]), ("orchestrator", [RetentionSettings, WebhookSettings])],
)
def test_a_service_is_passed_all_of_its_own_settings(service, groups):
    passed = YAML(typ="safe").load(ROOT / "docker-compose.yml")["services"][service]["environment"]
    settings = {f"TURNLOG_{name.upper()}" for group in [DatabaseSettings, *groups] for name in group.model_fields}
    assert settings - passed.keys() == set()
