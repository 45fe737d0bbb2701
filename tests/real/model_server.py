"""A scripted stand-in for a hosted model, speaking Anthropic's, OpenAI's and Google's protocols.

A script maps a `Request` to a `Reply`. It keeps no state of its own, so that many conversations can share a server:

    def script(request):
        if "ledger" in request.prompt:
            return Reply("Done.", commands=["echo x > ledger.py"])
"""

import json
import ssl
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKENS_IN, TOKENS_OUT = 100, 10  # what every answer claims to have used
RENEWED = "renewed-access-token"  # what a request to renew a login gets
SHELL_TOOLS = {"Bash": "command", "bash": "command", "exec_command": "cmd", "run_shell_command": "command"}


@dataclass
class Reply:
    """Runs the commands through the harness's shell tool, one per request, and then says the text."""

    text: str = "Done."
    commands: list[str] = field(default_factory=list)
    failure: str | None = None  # instead: "login" (401), "limit" (429) or "hang"


@dataclass
class Request:
    protocol: str
    headers: dict[str, str]
    body: dict
    prompts: list[str]  # what the user's side said, oldest first
    results: list[str]  # the results of tool calls since the model last finished a turn
    tools: list[str]

    @property
    def prompt(self):
        """What the user's side said since the model last finished a turn."""
        return self.prompts[-1]

    @property
    def everything(self):
        return json.dumps(self.body, ensure_ascii=False)


def conversation(entries):
    """Prompts and results, from pairs of a kind ("user", "call", "result" or "model") and a text."""
    prompts, results, spoke = [""], [], False
    for kind, text in entries:
        if kind == "user":
            if spoke:
                prompts.append("")
                results = []
            prompts[-1] += text + "\n"
        elif kind == "result":
            results.append(text)
        spoke = kind == "model"
    return prompts, results


class Anthropic:
    @staticmethod
    def entries(body):
        for message in body["messages"]:
            content = message["content"]
            for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
                if block["type"] == "text":
                    yield "model" if message["role"] == "assistant" else "user", block["text"]
                elif block["type"] == "tool_result":
                    yield "result", json.dumps(block.get("content"))

    @staticmethod
    def tools(body):
        return [tool.get("name") for tool in body.get("tools", [])]

    @staticmethod
    def answer(body, text, tool, arguments):
        if tool:
            block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
        message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": body["model"]}
        usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT}
        return [
            {"type": "message_start", "message": message | {"content": [], "usage": usage | {"output_tokens": 1}}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use" if tool else "end_turn"}, "usage": usage},
            {"type": "message_stop"},
        ]

    @staticmethod
    def error(status):
        kind, message = (
            ("authentication_error", "Bad key.") if status == 401 else ("rate_limit_error", "Over the rate limit.")
        )
        return {"type": "error", "error": {"type": kind, "message": message}}


class OpenAI:
    @staticmethod
    def entries(body):
        for item in body["input"]:
            if item.get("type") == "function_call_output":
                yield "result", json.dumps(item["output"])
            elif item.get("role") in ("user", "assistant"):
                text = "".join(part.get("text", "") for part in item["content"])
                yield "model" if item["role"] == "assistant" else "user", text

    tools = Anthropic.tools

    @staticmethod
    def answer(body, text, tool, arguments):
        name = uuid.uuid4().hex
        if tool:
            item = {"type": "function_call", "call_id": name, "name": tool, "arguments": json.dumps(arguments)}
        else:
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
        usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT, "total_tokens": TOKENS_IN + TOKENS_OUT}
        return [
            {"type": "response.created", "response": {"id": name}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": name, "usage": usage}},
        ]

    @staticmethod
    def error(status):
        if status == 401:
            return {"error": {"type": "invalid_request_error", "message": "Refused by the script."}}
        return {"error": {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": int(time.time()) + 7200}}


class Google:
    @staticmethod
    def entries(body):
        for content in body["contents"]:
            for part in content["parts"]:
                if "functionResponse" in part:
                    yield "result", json.dumps(part["functionResponse"])
                elif "text" in part:
                    yield "model" if content["role"] == "model" else "user", part["text"]

    @staticmethod
    def tools(body):
        return [tool["name"] for group in body.get("tools", []) for tool in group.get("functionDeclarations", [])]

    @staticmethod
    def answer(body, text, tool, arguments):
        part = {"functionCall": {"name": tool, "args": arguments}} if tool else {"text": text}
        usage = {"promptTokenCount": TOKENS_IN, "candidatesTokenCount": TOKENS_OUT}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return [{"candidates": [candidate], "usageMetadata": usage | {"totalTokenCount": TOKENS_IN + TOKENS_OUT}}]

    @staticmethod
    def error(status):
        name = "UNAUTHENTICATED" if status == 401 else "RESOURCE_EXHAUSTED"
        return {"error": {"code": status, "status": name, "message": "Refused by the script."}}


PROTOCOLS = {"/messages": Anthropic, "/responses": OpenAI, ":streamGenerateContent": Google}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        if path.endswith("/oauth/token"):
            self.server.renewals += 1
            login = {"access_token": RENEWED, "refresh_token": "second-refresh-token", "expires_in": 28800}
            return self.respond(200, "application/json", json.dumps(login | {"scope": "user:inference"}))
        protocol = next((protocol for ending, protocol in PROTOCOLS.items() if path.endswith(ending)), None)
        if not protocol:
            return self.send_error(404)
        body = json.loads(data)
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(protocol.__name__, headers, body, *conversation(protocol.entries(body)), protocol.tools(body))
        self.server.requests.append(request)
        reply = self.server.script(request) or Reply()
        if reply.failure == "hang":
            return self.server.closing.wait()
        if reply.failure:
            status = {"login": 401, "limit": 429}[reply.failure]
            return self.respond(status, "application/json", json.dumps(protocol.error(status)))
        tool, arguments = None, {}
        if len(request.results) < len(reply.commands):
            # Where no shell is offered it is called all the same, as a disobedient model would.
            usual = {Anthropic: "bash", OpenAI: "exec_command", Google: "run_shell_command"}[protocol]
            tool = next((name for name in request.tools if name in SHELL_TOOLS), usual)
            arguments = {SHELL_TOOLS[tool]: reply.commands[len(request.results)]}
            arguments |= {"yield_time_ms": 30_000} if protocol is OpenAI else {"description": "A scripted step"}
        events = protocol.answer(body, reply.text, tool, arguments)
        frames = [(f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n" for e in events]
        return self.respond(200, "text/event-stream", "".join(frames))

    def do_CONNECT(self):
        """As an HTTPS proxy it answers for every host itself, once a test has given it a certificate."""
        self.send_response(200)
        self.end_headers()
        with suppress(OSError), self.server.tls.wrap_socket(self.connection, server_side=True) as tunnel:
            Handler(tunnel, self.client_address, self.server)

    def respond(self, status, kind, text):
        data = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class ModelServer(ThreadingHTTPServer):
    """Serves on a listening socket, which may belong to another network namespace."""

    def __init__(self, listener):
        super().__init__(listener.getsockname(), Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.script = lambda request: Reply()
        self.requests = []
        self.renewals = 0
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()
