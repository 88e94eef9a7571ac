"""Ask a command or an endpoint. Keys come from the environment, and are struck from all that comes back."""

from __future__ import annotations

import contextlib
import importlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from bizsem.diagnostics import usage_error
from bizsem.evidence.verdict import Json
from bizsem.files import UnreadableFile, decode, normalize, os_reason, read_limited
from bizsem.study.protocol import Producer, Protocol
from bizsem.study.secrecy import keys_at_hand, struck
from bizsem.values import duration

MOST_REPLY_BYTES = 1_000_000
PYTHON = "{python}"
_MOST_ERROR_CHARACTERS = 300
_REFUSED_REQUESTS = (400, 413, 422)  # these are about one prompt; any other status is about the service


@dataclass(frozen=True)
class Ask:
    path: str  # where the study keeps the reply
    prompt: str
    variables: Mapping[str, str]


@dataclass(frozen=True)
class Reply:
    text: str | None
    problem: str | None = None
    is_outage: bool = False  # it says nothing about the producer's skill, so asking again later is fair
    complaint: str = ""  # shown, and never recorded, since it may quote a secret
    details: Json = field(default_factory=dict)


@contextlib.contextmanager
def asking(producer: Producer, folder: Path, protocol: Protocol) -> Iterator[Callable[[Ask], Reply]]:
    """What it gives may be called from several threads."""
    seed, keys = protocol.seed, keys_at_hand(protocol)
    asked = _Command(producer, folder, seed, keys) if producer.command else _Endpoint(producer, seed, keys)
    with contextlib.closing(asked):
        yield asked.ask


class _Command:
    def __init__(self, producer: Producer, folder: Path, seed: int, keys: Mapping[str, str]) -> None:
        self._producer, self._folder, self._seed, self._keys = producer, folder, seed, keys
        self._words = [sys.executable if word == PYTHON else word for word in producer.command or ()]
        self._running: set[subprocess.Popen[bytes]] = set()

    def ask(self, ask: Ask) -> Reply:
        # Files, not pipes: a command may leave a child that holds them open, or never read its input.
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
            given.write(ask.prompt.encode())
            given.seek(0)
            variables = {**os.environ, **ask.variables, "BIZSEM_SEED": str(self._seed)}
            try:
                process = subprocess.Popen(
                    self._words, stdin=given, stdout=out, stderr=errors, cwd=self._folder, env=variables
                )
            except OSError as error:
                return Reply(None, f"cannot start {self._words[0]}: {os_reason(error)}", is_outage=True)
            return self._reply(process, out, errors)

    def _reply(self, process: subprocess.Popen[bytes], out: IO[bytes], errors: IO[bytes]) -> Reply:
        self._running.add(process)
        try:
            status = process.wait(self._producer.timeout)
        except subprocess.TimeoutExpired:
            _kill(process)
            return Reply(None, f"the command did not end within {duration(self._producer.timeout)}")
        finally:
            self._running.discard(process)
        if status:
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - MOST_REPLY_BYTES))
            said = struck(errors.read().decode(errors="replace"), self._keys)  # before the cut, which may halve a key
            last = said.strip().rpartition("\n")[2][-_MOST_ERROR_CHARACTERS:]
            return Reply(None, f"the command exited with status {status}", status < 0, last)
        try:
            out.seek(0)
            printed = read_limited(out, MOST_REPLY_BYTES)  # type: ignore[arg-type]
            return Reply(struck(normalize(decode(printed, Path("stdout"))), self._keys))
        except UnreadableFile as reason:
            return Reply(None, f"cannot read the command's output: {reason}")

    def close(self) -> None:
        for process in list(self._running):
            _kill(process)


def _kill(process: subprocess.Popen[bytes]) -> None:
    import psutil

    with contextlib.suppress(psutil.Error):
        for child in psutil.Process(process.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.kill()
    process.kill()
    process.wait()


class _Endpoint:
    def __init__(self, producer: Producer, seed: int, keys: Mapping[str, str]) -> None:
        try:
            self._openai: Any = importlib.import_module("openai")
        except ImportError:
            hint = "install bizsem with its extra: bizsem[endpoint]"
            raise usage_error(f"{producer.name} is an endpoint, which needs the openai package", hint) from None
        self._producer, self._keys, key = producer, keys, os.environ.get(producer.key_env or "", "").strip()
        if producer.key_env and not (key and key.isascii() and key.isprintable()):
            raise usage_error(f"{producer.name} needs its key in the environment variable {producer.key_env}")
        # Only the variable that the protocol names is read: the client's default would send one service's key to all.
        self._client = self._openai.OpenAI(
            base_url=producer.endpoint,
            api_key=key or "none",
            max_retries=producer.retries,
            timeout=producer.timeout,
        )
        options = {"temperature": producer.temperature, "max_tokens": producer.max_tokens, "seed": seed}
        self._options = {name: value for name, value in options.items() if value is not None}

    def ask(self, ask: Ask) -> Reply:
        openai, messages = self._openai, [{"role": "user", "content": ask.prompt}]
        try:
            answer = self._client.chat.completions.create(
                model=self._producer.model, messages=messages, **self._options
            )
            return self._read(answer)
        except openai.APIStatusError as error:
            said = self._scrubbed(str(error.body or error.message))[:_MOST_ERROR_CHARACTERS]
            problem = f"the endpoint answered with status {error.status_code}"
            return Reply(None, problem, error.status_code not in _REFUSED_REQUESTS, said)
        except openai.APITimeoutError:
            return Reply(None, f"the endpoint did not answer within {duration(self._producer.timeout)}", True)
        except openai.APIConnectionError:
            return Reply(None, f"cannot reach {self._producer.endpoint}", True)
        except (openai.OpenAIError, ValueError, AttributeError, TypeError, LookupError):
            return Reply(None, "the endpoint's answer is not a chat completion", True)

    def _read(self, answer: Any) -> Reply:
        choice = answer.choices[0]
        text = self._scrubbed(normalize(choice.message.content or ""))
        tokens = {name: getattr(answer.usage, name, None) for name in ("prompt_tokens", "completion_tokens")}
        details: Json = {
            "model": self._scrubbed(str(answer.model)),
            "finish_reason": self._scrubbed(str(choice.finish_reason)),
        }
        details |= {name: count for name, count in tokens.items() if isinstance(count, int)}
        if len(text.encode()) > MOST_REPLY_BYTES:
            return Reply(None, f"the reply is larger than the limit of {MOST_REPLY_BYTES:,} bytes", details=details)
        return Reply(text, details=details)

    def _scrubbed(self, text: str) -> str:
        return struck(text.encode(errors="replace").decode(), self._keys)

    def close(self) -> None:
        self._client.close()
