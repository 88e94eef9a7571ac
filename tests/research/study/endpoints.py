"""A chat-completion server on this machine."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from studies import SMALL, registered

KEY = "sk-never-on-disk"


class Endpoint(ThreadingHTTPServer):
    """`statuses` and `choices` change the next answers, one each; `refusal` may refuse a request by its content."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests, self.statuses, self.choices = [], [], []
        self.refusal = lambda request: None
        self.lines = f'endpoint = "http://127.0.0.1:{self.server_port}/v1"\nmodel = "tiny"\nretries = 2\n'


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], request))
        status = self.server.statuses.pop(0) if self.server.statuses else 200
        if refusal := self.server.refusal(request):
            self._send(*refusal)
        elif status == "page":
            self._send(200, "<html>")
        elif status != 200:
            self._send(status, {"error": {"message": f"no, {self.headers['Authorization']}"}})
        else:
            self._send(200, self._completion(request["messages"][0]["content"]))

    def _completion(self, prompt):
        sql = (SMALL / "filed" / f"tax.{'new' if '(tax = gross)' in prompt else 'old'}.sql").read_text()
        text = "VERDICT: conforming" if "VERDICT" in prompt else f"{self.headers['Authorization']}\n```sql\n{sql}```"
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
        if self.server.choices:
            choice |= self.server.choices.pop(0)
        return {"model": "served", "choices": [choice], "usage": {"prompt_tokens": 5, "completion_tokens": 3}}

    def _send(self, status, content):
        body = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(status)
        for header in (("Content-Type", "application/json"), ("Content-Length", len(body)), ("Retry-After-Ms", 1)):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def study_of(server, folder, more='key_env = "MODEL_KEY"\ntemperature = 0\n', *replacements):
    return registered(folder, *replacements, producers=f'[[producer]]\nname = "model"\n{server.lines}{more}')
