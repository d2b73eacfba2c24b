"""`kata code --trust`."""

from pathlib import Path

from kata import Invocation, NotFound, grant_trust
from kata_agent.assembly.home import Home
from kata_agent.config import trust_project_config
from kata_agent.config.files import FILE_NAME, read_config
from kata_agent.mcp_client.mcp_json import listed_servers


def trust_project(kata: Invocation) -> None:
    """If either file is damaged, neither is trusted."""
    home = Home.around(kata.cwd)
    servers = read_config(home.mcp_file)
    if servers is not None:
        listed_servers(servers, home.mcp_file)
    files: list[Path] = []
    if (home.kata_dir / FILE_NAME).exists():
        files.append(trust_project_config(home.kata_dir))
    if servers is not None:
        grant_trust(home.mcp_file, servers)
        files.append(home.mcp_file)
    if not files:
        raise NotFound(f"There is no {home.kata_dir / FILE_NAME} or {home.mcp_file} to trust.")
    kata.reply({"file": files[0], "files": files}, "\n".join(f"Trusted {file}, until it changes." for file in files))
