"""Keep a project's records out of its commits but safe in its repository, and exchange them with a remote.

Each write to a record is passed on to a copy in git's own folder (`kept`), from which lost files come back (`restore`).
That copy is stored under a git ref (`ref`), which `kata sync` merges with the remote's (`sync`).
"""
