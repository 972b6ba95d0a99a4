"""Each host, signed in with a made-up key and connected by `keepd setup`."""

import json
import shlex
import subprocess
from dataclasses import dataclass

from tests.support.hosts.isolation import MODEL_URL, isolated, require_namespaces
from tests.support.hosts.model import Model, Step
from tests.support.hosts.npm import node_modules
from tests.support.sandbox import require_program

KEY = "made-up-key-for-a-mock-model"


@dataclass
class Run:
    output: str
    requests: list[dict]

    def model_saw(self, text):
        return any(_count(request, text) for request in self.requests)

    def times_in_last_request(self, text):
        return _count(self.requests[-1], text) if self.requests else 0


def _count(request, text):
    # Gemini CLI escapes the tags in what a hook adds.
    return json.dumps(request).replace("&lt;", "<").replace("&gt;", ">").count(json.dumps(text)[1:-1])


def _plainest(programs):
    """npm may also install the builds for musl and for older processors."""
    return min(programs, key=lambda path: len(str(path)))


class Host:
    name: str
    package = ""  # its pin, if that has another name
    limit: int  # where it compacts its default model
    sync_command = "/memory-sync"
    screen_flags = ()
    ready = ""  # on its screen once it takes a prompt
    busy = ""  # on its screen for as long as a prompt would join the turn under way

    def __init__(self, sandbox, setup=True):
        require_namespaces()
        self.sandbox = sandbox
        self.model = Model()
        self.started = False
        (sandbox.root / "tmp").mkdir(exist_ok=True)
        # First on PATH, since the sandbox's system directories may hold an older Node.js.
        node_link = sandbox.root / "node-bin/node"
        if not node_link.exists():
            node_link.parent.mkdir()
            node_link.symlink_to(require_program("node"))
        self.env = sandbox.env | {
            "PATH": f"{node_link.parent}:{sandbox.env['PATH']}",
            "SHELL": "/bin/bash",
            "TMPDIR": str(sandbox.root / "tmp"),
        }
        sandbox.write(".profile", f"PATH={shlex.quote(self.env['PATH'])}\n")  # for a login shell
        self.program = self.sign_in(node_modules(self.package or self.name))
        if setup:
            self.connect()

    def connect(self):
        self.sandbox.keepd("setup", self.name)

    def say(self, prompt, *steps, new=False, flags=()):
        """One headless run, in which the model replies with `steps` and then with plain text."""
        self.model.steps, self.model.requests = list(steps), []
        arguments = self.arguments(prompt, resume=self.started and not new, flags=flags)
        self.started = True
        with self.launch(*arguments, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT) as process:
            return Run(process.communicate(timeout=150)[0], self.model.requests)

    def at(self, percent, text="ok"):
        """A reply that fills the context this far."""
        return Step(text, tokens=-(-self.limit * percent // 100))

    def launch(self, *arguments, **options):
        options |= {"cwd": self.sandbox.project, "env": self.env, "stdout": subprocess.PIPE}
        return isolated([str(self.program), *arguments], self.model, **options)


class Claude(Host):
    name, limit = "claude", 367_000
    ready, screen_flags = "mode on", ("--permission-mode", "default")

    def sign_in(self, modules):
        self.env |= {"ANTHROPIC_BASE_URL": MODEL_URL, "ANTHROPIC_API_KEY": KEY}
        self.env["CLAUDE_CODE_TMPDIR"] = self.env["TMPDIR"]
        quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER")
        self.env |= dict.fromkeys(quiet, "1")
        permissions = {"defaultMode": "default", "allow": ["Bash", "Read", "Write", "Edit"]}
        self.sandbox.write(".claude/settings.json", json.dumps({"permissions": permissions}))
        first_run = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [KEY[-20:]]}}
        first_run["hasSeenAutoDefaultNudge"] = True  # or a dialog about auto mode covers the prompt
        first_run["projects"] = {str(self.sandbox.project): {"hasTrustDialogAccepted": True}}
        self.sandbox.write(".claude.json", json.dumps(first_run))
        return min(modules.glob("@anthropic-ai/claude-code-*/claude"))

    def arguments(self, prompt, resume, flags):
        return ["-p", prompt, *["--continue"] * resume, *flags]

    def shell(self, command):
        return Step(tool="Bash", arguments={"command": command})

    def keepd_tool(self, tool, /, **arguments):
        return Step(tool=f"mcp__keepd__{tool}", arguments=arguments)

    def subagent(self, prompt):
        given = {"subagent_type": "general-purpose", "description": "Look", "prompt": prompt}
        return Step(tool="Agent", arguments=given | {"run_in_background": False})


class Codex(Host):
    name, limit, sync_command = "codex", 244_800, "$memory-sync"

    def sign_in(self, modules):
        self.env["MOCK_KEY"] = KEY
        off = ("apps", "daemon_auto_start", "daemon_updates", "plugins", "remote_plugin")
        lines = [
            'model = "gpt-5.5"\nmodel_provider = "mock"\ncheck_for_update_on_startup = false',
            'analytics.enabled = false\nfeedback.enabled = false\notel.metrics_exporter = "none"',
            "[features]",
            *(f"{feature} = false" for feature in off),
            '[model_providers.mock]\nname = "mock"\nenv_key = "MOCK_KEY"\nwire_api = "responses"',
            f'base_url = "{MODEL_URL}/v1"',
            f'[projects.{json.dumps(str(self.sandbox.project))}]\ntrust_level = "trusted"\n',
        ]
        self.sandbox.write(".codex/config.toml", "\n".join(lines))
        return modules / ".bin/codex"

    def connect(self):
        super().connect()
        self.trust_hooks()

    def trust_hooks(self):
        """What the user does when Codex asks, through the same requests."""
        with self.launch("app-server", stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:

            def call(method, **params):
                request = {"id": method, "method": method, "params": params}
                print(json.dumps(request), file=server.stdin, flush=True)
                return next(m["result"] for m in map(json.loads, server.stdout) if m.get("id") == method)

            call("initialize", clientInfo={"name": "tests", "version": "1"})
            hooks = call("hooks/list", cwds=[str(self.sandbox.project)])["data"][0]["hooks"]
            state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in hooks}
            edit = {"keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert"}
            call("config/batchWrite", edits=[edit])

    def arguments(self, prompt, resume, flags):
        return ["exec", *flags, *["resume", "--last"] * resume, prompt]

    def shell(self, command):
        return Step(tool="exec_command", arguments={"cmd": command})

    def keepd_tool(self, tool, /, **arguments):
        return Step(tool=tool, arguments=arguments, namespace="mcp__keepd")


class Gemini(Host):
    name, limit = "gemini", 524_288

    def sign_in(self, modules):
        self.env |= {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": MODEL_URL}
        require_program("ps")
        self.env["GEMINI_MODEL"] = "gemini-2.5-pro"
        self.env["GEMINI_CLI_NO_RELAUNCH"] = "true"  # or it starts twice, to enlarge its heap
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "tools": {"allowed": ["run_shell_command"]},
        }
        self.sandbox.write(".gemini/settings.json", json.dumps(settings))
        trusted = {str(self.sandbox.project): "TRUST_FOLDER"}
        self.sandbox.write(".gemini/trustedFolders.json", json.dumps(trusted))
        return modules / ".bin/gemini"

    def arguments(self, prompt, resume, flags):
        return ["-p", prompt, *["--resume", "latest"] * resume, *flags]

    def shell(self, command):
        return Step(tool="run_shell_command", arguments={"command": command})

    def keepd_tool(self, tool, /, **arguments):
        return Step(tool=f"mcp_keepd_{tool}", arguments=arguments)


class Pi(Host):
    name, limit = "pi", 183_616
    ready = "200k"

    def sign_in(self, modules):
        self.env["PI_OFFLINE"] = "1"
        provider = {"baseUrl": f"{MODEL_URL}/v1", "api": "openai-completions", "apiKey": KEY}
        provider["models"] = [{"id": "m", "contextWindow": 200_000}]
        self.sandbox.write(".pi/agent/models.json", json.dumps({"providers": {"mock": provider}}))
        self.configure()
        return modules / ".bin/pi"

    def configure(self, **compaction):
        """By default it would keep all of so short a conversation, and so never compact."""
        settings = {"defaultProvider": "mock", "defaultModel": "m"}
        settings["compaction"] = {"keepRecentTokens": 10, **compaction}
        self.sandbox.write(".pi/agent/settings.json", json.dumps(settings))

    def arguments(self, prompt, resume, flags):
        return [*["--continue"] * resume, *flags, "-p", prompt]

    def shell(self, command):
        return Step(tool="bash", arguments={"command": command})

    def write(self, path):
        return Step(tool="write", arguments={"path": path, "content": "x\n"})

    def keepd_tool(self, tool, /, **arguments):
        return Step(tool=f"mcp__keepd__{tool}", arguments=arguments)


class OpenCode(Host):
    name, limit = "opencode", 168_000
    ready, busy = "m mock", "esc interrupt"

    def sign_in(self, modules):
        off = ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        self.env |= {f"OPENCODE_DISABLE_{feature}": "1" for feature in off}
        self.env["PWD"] = str(self.sandbox.project)
        self.prepare_config_directory(".config/opencode")
        self.configure()
        return _plainest(modules.glob("opencode-*-*/bin/opencode"))

    def prepare_config_directory(self, path):
        # With any plugin it waits for its own package of plugin types, unless that seems to be installed.
        lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        directory = self.sandbox.write(f"{path}/package-lock.json", json.dumps(lock)).parent
        (directory / "node_modules").mkdir(exist_ok=True)
        return directory

    def configure(self, output_limit=32_000, **settings):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{MODEL_URL}/v1", "apiKey": KEY},
        }
        provider["models"] = {"m": {"limit": {"context": 200_000, "output": output_limit}}}
        settings |= {"model": "mock/m", "provider": {"mock": provider}}
        self.env["OPENCODE_CONFIG_CONTENT"] = json.dumps(settings)

    def arguments(self, prompt, resume, flags):
        return ["run", *["--continue"] * resume, *flags, *prompt.split(" ")]

    def shell(self, command):
        return Step(tool="bash", arguments={"command": command, "description": "Run it"})

    def write(self, path):
        return Step(tool="write", arguments={"filePath": path, "content": "x\n"})

    def keepd_tool(self, tool, /, **arguments):
        return Step(tool=f"keepd_{tool}", arguments=arguments)

    def subagent(self, prompt):
        return Step(
            tool="task", arguments={"subagent_type": "general", "description": "Look", "prompt": prompt}
        )


class OpenCode2(OpenCode):
    package, limit, screen_flags = "opencode2", 170_000, ("--standalone",)

    def sign_in(self, modules):
        self.env |= {f"OPENCODE_DISABLE_{feature}": "1" for feature in ("MODELS_FETCH", "AUTOUPDATE")}
        self.env["PWD"] = str(self.sandbox.project)
        self.configure()
        return _plainest(modules.glob("@opencode/cli-*/bin/opencode"))

    def arguments(self, prompt, resume, flags):
        return super().arguments(prompt, resume, [*self.screen_flags, *flags])

    def shell(self, command):
        return Step(tool="shell", arguments={"command": command})

    def write(self, path):
        return Step(tool="write", arguments={"path": path, "content": "x\n"})

    def subagent(self, prompt):
        return Step(tool="subagent", arguments={"agent": "general", "description": "Look", "prompt": prompt})


class Copilot(Host):
    name, limit = "copilot", 160_000
    ready, screen_flags = "? help", ("--allow-all",)

    def sign_in(self, modules):
        provider = {
            "BASE_URL": f"{MODEL_URL}/v1",
            "TYPE": "openai",
            "API_KEY": KEY,
            "MAX_PROMPT_TOKENS": "200000",
        }
        self.env |= {f"COPILOT_PROVIDER_{name}": value for name, value in provider.items()}
        self.env |= {"COPILOT_OFFLINE": "true", "COPILOT_MODEL": "m", "COPILOT_AUTO_UPDATE": "false"}
        self.env["COPILOT_CACHE_HOME"] = str(modules.parent / "unpacked")  # 235 MB, so it is done once
        self.sandbox.write(
            ".copilot/config.json", json.dumps({"trustedFolders": [str(self.sandbox.project)]})
        )
        return _plainest(modules.glob("@github/copilot-*/copilot"))

    def arguments(self, prompt, resume, flags):
        return ["-p", prompt, "--allow-all", *["--continue"] * resume, *flags]

    def shell(self, command):
        return Step(tool="bash", arguments={"command": command, "description": "Run it"})

    def write(self, path):
        return Step(tool="create", arguments={"path": path, "file_text": "x\n"})

    def keepd_tool(self, tool, /, **arguments):
        return Step(tool=f"keepd-{tool}", arguments=arguments)

    def subagent(self, prompt):
        given = {"agent_type": "general-purpose", "name": "look", "description": "Look", "prompt": prompt}
        return Step(tool="task", arguments=given)
