"""A scripted model that speaks the Anthropic Messages, OpenAI Responses and Chat, and Gemini protocols."""

import contextlib
import itertools
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

OUTPUT_TOKENS = 50


@dataclass
class Step:
    """One reply: text, or a tool call. `tokens` is the context size reported from then on."""

    text: str = "ok"
    tokens: int | None = None
    tool: str = ""
    arguments: dict = field(default_factory=dict)
    namespace: str = ""


class Model:
    def __init__(self):
        self.tokens = 20_000
        self.steps = []
        self.requests = []
        self._numbers = itertools.count(1)

    @contextlib.contextmanager
    def serving(self, listener):
        with ThreadingHTTPServer(listener.getsockname(), _Handler, bind_and_activate=False) as server:
            server.socket.close()
            server.socket, server.model = listener, self
            threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
            try:
                yield
            finally:
                server.shutdown()

    def answer(self, body):
        """Side requests, such as for a title, use up no step."""
        self.requests.append(body)
        step = self.steps.pop(0) if not is_aside(body) and self.steps else Step(_plain_text(body))
        self.tokens = step.tokens or self.tokens
        return step, self.tokens, next(self._numbers)


def is_aside(body):
    return not body.get("tools") or body.get("tool_choice") == "none" or _wants_template(body)


def _wants_template(body):
    return "<template>" in json.dumps(body.get("messages", [])[-1:])


def _plain_text(body):
    """OpenCode 2 refuses a summary that has none of the headings it asked for."""
    return "## Objective\n- ok" if _wants_template(body) else "ok"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        path, answer = self.path.partition("?")[0], self.server.model.answer
        if path.endswith(("count_tokens", ":countTokens")):
            self._send(json.dumps({"input_tokens": 100, "totalTokens": 100}))
        elif path.endswith("/messages"):
            self._stream(_anthropic(*answer(body), body["model"]))
        elif path.endswith("/responses"):
            self._stream(_openai(*answer(body)))
        elif path.endswith("/chat/completions"):
            self._stream(_chat(*answer(body), body["model"]), end="data: [DONE]\n\n")
        elif path.endswith(":streamGenerateContent"):
            self._stream([_gemini(*answer(body))])
        elif path.endswith(":generateContent"):
            self._send(json.dumps(_gemini(*answer(body))))
        else:
            self.do_GET()

    def do_GET(self):
        self._send("{}", status=404)

    def log_message(self, *_):
        pass

    def _stream(self, events, end=""):
        frames = (
            f"event: {event.get('type')}\n" * ("type" in event) + f"data: {json.dumps(event)}\n\n"
            for event in events
        )
        self._send("".join(frames) + end, "text/event-stream")

    def _send(self, text, kind="application/json", status=200):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())


def _anthropic(step, tokens, number, model):
    usage = {"input_tokens": 10, "cache_read_input_tokens": tokens - 10, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": model, "content": []}
    if step.tool:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": step.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}
    stop = {"stop_reason": "tool_use" if step.tool else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]


def _openai(step, tokens, number):
    if step.tool:
        item = {"type": "function_call", "call_id": f"call_{number}", "name": step.tool}
        item["arguments"] = json.dumps(step.arguments)
        item |= {"namespace": step.namespace} if step.namespace else {}
    else:
        content = [{"type": "output_text", "text": step.text}]
        item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content}
    usage = {"input_tokens": tokens - OUTPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": tokens}
    response = {"id": f"resp_{number}"}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response | {"usage": usage}},
    ]


def _chat(step, tokens, number, model):
    delta = {"role": "assistant", "content": step.text}
    if step.tool:
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [call]}
    chunk = {"id": f"chat_{number}", "object": "chat.completion.chunk", "created": 1, "model": model}
    end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if step.tool else "stop"}
    usage = {"prompt_tokens": tokens - OUTPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    return [
        chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        chunk | {"choices": [end], "usage": usage | {"total_tokens": tokens}},
    ]


def _gemini(step, tokens, _number):
    part = {"functionCall": {"name": step.tool, "args": step.arguments}} if step.tool else {"text": step.text}
    return {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": tokens,
            "candidatesTokenCount": OUTPUT_TOKENS,
            "totalTokenCount": tokens + OUTPUT_TOKENS,
        },
    }
