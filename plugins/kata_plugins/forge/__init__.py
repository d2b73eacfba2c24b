"""Talk to the forge that hosts the project's git remote, such as GitHub or Gitea."""
