"""Tells the user's command or webhook when a run is done, has failed, pauses, or waits for a person."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from swarm.dispatcher.session import Session
from swarm.engine.state import Event
from swarm.text import one_line

DEADLINE = 20


class Notifier:
    """A notice that can't be delivered is a warning: it never holds up or fails the run."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.settings = session.config.notify
        self._waiting = {session.at.name(gate) for gate in session.at.gates}
        self._told = ""
        self._sender = ThreadPoolExecutor(1)
        if self.settings.command or self.settings.webhook:
            session.listeners.append(self._hear)

    def _hear(self, event: Event) -> None:
        at = self.session.at
        if event.name == "limited" and self._told != "paused":
            until = time.strftime("%H:%M", time.localtime(at.run.paused[event.detail]))
            self.tell("paused", f"{event.detail} is at its usage limit until {until}.")
        elif event.name == "landed":
            self._told = ""
        waiting = {at.name(gate) for gate in at.gates if gate.held or at.run.autonomy != "autonomous"}
        if new := waiting - self._waiting:
            self.tell("waiting", f"{', '.join(sorted(new))} waits for a person.")
        self._waiting = waiting

    def close(self, event: str, message: str) -> None:
        said_already = event == "waiting" and self._told == "waiting"
        if event and not said_already:
            self.tell(event, message)
        self._sender.shutdown()
        if self._hear in self.session.listeners:
            self.session.listeners.remove(self._hear)

    def tell(self, event: str, message: str) -> None:
        run, self._told = self.session.run, event
        text = f"swarm {run.id}: {event}. {one_line(message, 600)}"
        notice = {"event": event, "run": run.id, "branch": run.branch, "message": message, "text": text}
        if self.settings.command:
            self._sender.submit(self._run_command, self.settings.command, notice)
        if self.settings.webhook:
            self._sender.submit(self._post, self.settings.webhook, notice)

    def _run_command(self, command: str, notice: dict[str, str]) -> None:
        env = os.environ | {"SWARM_EVENT": notice["event"], "SWARM_RUN": notice["run"], "SWARM_TEXT": notice["text"]}
        try:
            subprocess.run(
                command,
                shell=True,
                cwd=self.session.repo.checkout,
                env=env,
                input=json.dumps(notice).encode(),
                stdout=sys.stderr,
                timeout=DEADLINE,
                check=True,
            )
        except (OSError, subprocess.SubprocessError) as error:
            print(f"warning: the notify command failed: {one_line(str(error))}", file=sys.stderr)

    def _post(self, url: str, notice: dict[str, str]) -> None:
        import http.client
        import urllib.request

        try:
            request = urllib.request.Request(url, json.dumps(notice).encode(), {"Content-Type": "application/json"})
            urllib.request.urlopen(request, timeout=DEADLINE).close()
        except (OSError, ValueError, http.client.HTTPException) as error:
            # Only the kind of failure, since a webhook's address is a secret.
            cause = getattr(error, "reason", type(error).__name__)
            print(f"warning: the webhook failed: {one_line(str(cause))}", file=sys.stderr)
