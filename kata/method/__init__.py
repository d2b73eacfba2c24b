"""The method as a project has it: definitions, resources, learnings and set-up."""
