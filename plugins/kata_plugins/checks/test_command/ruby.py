"""Find the command that runs RSpec, Rails' own runner or Rake, through Bundler."""

from .repository import Repository
from .suite import Suite

_SETUP = "bundle install"


def suite(repository: Repository) -> Suite | None:
    # A Gemfile alone may serve only a documentation site or CocoaPods.
    if not repository.has("Gemfile"):
        return None
    if repository.has(".rspec", "spec/**/*_spec.rb"):
        return Suite("bundle exec rspec", _SETUP)
    if repository.has("bin/rails"):
        return Suite("bin/rails test", _SETUP)
    if repository.has("Rakefile") and repository.has("test/**/*.rb"):
        return Suite("bundle exec rake test", _SETUP)
    return None


def setup_for(words: set[str], repository: Repository) -> str | None:
    uses_bundler = any(word.removeprefix("./") in ("bundle", "bin/rails", "bin/rspec", "bin/rake") for word in words)
    return _SETUP if uses_bundler and repository.has("Gemfile") else None
