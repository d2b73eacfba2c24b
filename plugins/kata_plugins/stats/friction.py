"""Propose a change where the event log shows a step going badly."""
