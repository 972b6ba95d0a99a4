"""One module for each command, named after it (`import_` for `import`) and loaded only when it is run.

The first line of a module's docstring is its summary, and the rest ends its help, with `examples:`. It
defines `run(invocation)`, which may return an exit status, and `configure(parser)` if it takes arguments.
"""

# Every command, in the order of `keepd --help`.
GROUPS = {
    "every day": (
        "status",
        "search",
        "history",
        "show",
        "remember",
        "add",
        "review",
        "sync",
        "forget",
        "dashboard",
    ),
    "getting started": ("demo", "setup", "init", "doctor"),
    "conversations": ("brief", "context", "handoff", "reflect", "pause", "resume"),
    "more of memory": ("edit", "check", "list", "grep", "propose", "canon", "import", "export", "remote"),
    "tracking work": ("todo", "session", "watch"),
    "settings and upkeep": ("config", "trust", "paths", "model", "daemon", "service", "completion"),
    "run by agent hosts": ("hook", "mcp", "statusline"),
}
