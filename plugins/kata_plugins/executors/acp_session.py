"""Make the requests of one turn with an ACP agent: greet it, open a session, choose the model and send the prompt."""

from contextlib import suppress

from acp import AGENT_METHODS, PROTOCOL_VERSION, RequestError
from acp.connection import Connection

from kata import __version__
from kata_plugins.executors.acp_client import Client, tokens_in
from kata_plugins.executors.api import Assignment
from kata_plugins.executors.transcript import UNREADABLE, Event, Spending


class Unsupported(Exception):
    """The agent can't do what the attempt needs. The text says what, and follows the agent's name."""


class Turn:
    """One prompt and its answer. The attributes say how far it came."""

    def __init__(self, assignment: Assignment, client: Client, connection: Connection) -> None:
        self.is_greeted = False
        self.stop_reason: str | None = None
        self.tokens = Spending()
        self.client = client
        self._agent_name = ""
        self._assignment, self._connection = assignment, connection

    async def take(self) -> None:
        """Make the requests. Raise `RequestError` if the agent refuses one, or `ConnectionError` if its output ends."""
        assignment, capabilities = self._assignment, await self._greet()
        features = capabilities.get("sessionCapabilities") or {}
        place: Event = {"cwd": str(assignment.project.work_dir), "mcpServers": []}
        if features.get("additionalDirectories") is not None:
            place["additionalDirectories"] = [str(assignment.output_dir)]
        can_resume = features.get("resume") is not None
        if assignment.resume and (can_resume or capabilities.get("loadSession")):
            session = self.client.transcript.go_on_from(assignment.resume)
            # Loading makes the agent replay the whole conversation, which resuming spares.
            method = "session_resume" if can_resume else "session_load"
            opened = await self._request(method, sessionId=session, **place)
            text = assignment.resume.message
        else:
            opened = await self._request("session_new", **place)
            session, text = str(opened["sessionId"]), assignment.prompt
        if assignment.model:
            await self._choose_model(session, opened, assignment.model)
        self.client.transcript.conversation = session
        self.client.note(f"[session] {session}")
        prompt = [{"type": "text", "text": text}]
        answer = await self._request("session_prompt", sessionId=session, prompt=prompt)
        with suppress(*UNREADABLE):
            self.tokens = tokens_in(answer["usage"], self._agent_name)
        self.stop_reason = str(answer["stopReason"])

    async def cancel(self) -> None:
        self.client.is_cancelled = True
        if session := self.client.transcript.conversation:
            with suppress(ConnectionError):
                await self._connection.send_notification(AGENT_METHODS["session_cancel"], {"sessionId": session})

    async def _greet(self) -> Event:
        # Kata offers no files and no terminal, so the agent uses its own, inside the sandbox if there is one.
        about = {"name": "kata", "version": __version__}
        agent = await self._request(
            "initialize", protocolVersion=PROTOCOL_VERSION, clientCapabilities={}, clientInfo=about
        )
        version = agent["protocolVersion"]
        self.is_greeted = True
        if version != PROTOCOL_VERSION:
            raise Unsupported(f"speaks version {version} of the protocol, and kata speaks {PROTOCOL_VERSION}.")
        self._agent_name = (agent.get("agentInfo") or {}).get("name", "")
        return dict(agent.get("agentCapabilities") or {})

    async def _choose_model(self, session: str, opened: Event, model: str) -> None:
        settings = [option["id"] for option in opened.get("configOptions") or [] if option.get("category") == "model"]
        try:
            if settings:
                await self._request("session_set_config_option", sessionId=session, configId=settings[0], value=model)
            elif opened.get("models"):
                # Gemini has only this method, from an earlier draft of the protocol.
                await self._connection.send_request("session/set_model", {"sessionId": session, "modelId": model})
            else:
                raise Unsupported("offers no choice of model. Leave out --model, and give its own flag in --exec.")
        except RequestError as error:
            raise Unsupported(f"refused the model '{model}': {error}") from error

    async def _request(self, method: str, **params: object) -> Event:
        return dict(await self._connection.send_request(AGENT_METHODS[method], params) or {})
