"""`kata code --trust`."""

from kata import Invocation
from kata_agent.config import trust_project_config


def trust_project(kata: Invocation) -> None:
    file = trust_project_config(kata.project.kata_dir)
    kata.reply({"file": file}, f"Trusted {file}, until it changes.")
