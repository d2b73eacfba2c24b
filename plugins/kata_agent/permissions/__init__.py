"""Layer 4: which actions are allowed, refused or put to the user."""

from kata_agent.permissions.guard import Answer, Guard
from kata_agent.permissions.rules import Rule, Verdict, allow_inside, default_rules, parse_rule, parse_rules

__all__ = ["Answer", "Guard", "Rule", "Verdict", "allow_inside", "default_rules", "parse_rule", "parse_rules"]
