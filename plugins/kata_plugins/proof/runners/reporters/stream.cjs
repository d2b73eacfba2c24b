// Write one process's results as JSON lines, in the format that `streams.py` reads.
const fs = require("fs");
const path = require("path");

const VARIABLE = "KATA_TEST_REPORTS";
const NEVER_ENDED = "It began and never ended: the process exited, crashed or ran out of time.";
// Tests may replace these.
const { writeSync } = fs;
const { stringify } = JSON;

/** The report of one runner in this process. While it is open, programs that the tests start do not report. */
class Stream {
  constructor(runner) {
    this.reports = process.env[VARIABLE];
    this.isSelected = selector(this.reports);
    delete process.env[VARIABLE];
    this.file = fs.openSync(path.join(this.reports, runner, `${Date.now()}-${process.pid}.jsonl`), "a");
  }

  write(key, fields = {}) {
    // Half of a surrogate pair is not valid in JSON, and a trip through UTF-8 replaces it.
    const valid = (_, value) => (typeof value === "string" ? Buffer.from(value.slice(0, 100000)).toString() : value);
    writeSync(this.file, stringify({ key, ...fields }, valid) + "\n");
  }

  close() {
    this.write("", { end: true });
    process.env[VARIABLE] = this.reports;
  }
}

/** Return a function that says whether a test file is to run. */
function selector(reports) {
  const selection = path.join(reports, "only.json");
  if (!fs.existsSync(selection)) return () => true;
  const files = new Set(JSON.parse(fs.readFileSync(selection, "utf8")).map((each) => each.file));
  return (file) => fs.existsSync(file) && files.has(fs.realpathSync(file));
}

/** Return an error's text without its stack. */
function describe(error) {
  const text = error?.message ? `${error.name ?? "Error"}: ${error.message}` : String(error ?? "");
  return text.replace(/^\s+at .*$/gm, "");
}

module.exports = { NEVER_ENDED, Stream, VARIABLE, describe, selector };
