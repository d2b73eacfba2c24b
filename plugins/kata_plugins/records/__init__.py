"""Keep a project's records out of its commits but safe in its repository, and exchange them with a remote.

Each write to a record is repeated in a copy in git's own folder (`mirror`), from which lost files return (`restore`).
The mirror is stored under a git ref (`ref`), which `kata sync` merges with the remote's (`sync`).
"""
