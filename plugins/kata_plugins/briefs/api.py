"""What other plugins use to tell an agent its next work, and to hand in what it did."""

from kata_plugins.briefs.brief import Brief, FileToWrite
from kata_plugins.briefs.choosing import choose_run, only_run
from kata_plugins.briefs.done import record_no_test, submit_step
from kata_plugins.briefs.next import next_work

__all__ = ["Brief", "FileToWrite", "choose_run", "next_work", "only_run", "record_no_test", "submit_step"]
