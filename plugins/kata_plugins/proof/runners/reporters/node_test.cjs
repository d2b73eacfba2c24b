// Report node:test's results from the process that runs the tests.
//
// This listens to the events of its TestsStream. A `--test-reporter` option would not do: Node refuses to start if the
// command names a reporter too, and a reporter loses what is still queued when the process exits.
const fs = require("fs");
const { Readable } = require("stream");
const { NEVER_ENDED, Stream, VARIABLE, describe, selector } = require("./stream.cjs");

class Report {
  /** With no `file`, this process runs the tests of several files. */
  constructor(file) {
    this.file = file;
    this.stream = new Stream("node-test");
    this.titles = { "test:dequeue": [], "test:start": [] };
    this.count = 0;
    this.writeFile("error", NEVER_ENDED);
    process.on("uncaughtExceptionMonitor", (error) => {
      this.crash ??= error;
      // Node may emit no exit event if a file throws while it declares its tests.
      if (!this.running) this.finish(1);
    });
    process.on("beforeExit", () => (this.hasEnded = true));
    process.on("exit", (code) => this.finish(process.exitCode || code));
  }

  writeFile(outcome, message) {
    if (this.file) this.stream.write("file", { file: this.file, outcome, message });
  }

  hear(type, test) {
    const file = this.file ?? test.file;
    if (type in this.titles) this.titles[type].splice(test.nesting, Infinity, test.name);
    if (type === "test:dequeue") {
      this.running = test.name;
      this.writeFile(null);
      this.stream.write("running", {
        file,
        name: this.titles[type].join(" > "),
        outcome: "failed",
        message: NEVER_ENDED,
      });
    } else if (type === "test:pass" || type === "test:fail") {
      if (test.name === this.running) this.stream.write("running");
      this.record(file, test, type === "test:fail");
    } else if (type === "test:plan" && test.nesting === 0) {
      this.hasEnded = true;
    }
  }

  record(file, test, hasFailed) {
    const { error, type, duration_ms: milliseconds } = test.details;
    const isSkipped = [test.skip, test.todo, test.expectFailure].some((mark) => mark !== undefined && mark !== false);
    if (type === "suite" && !isSkipped && (!hasFailed || error.failureType === "subtestsFailed")) return;
    this.hasFailure ||= hasFailed && !isSkipped;
    this.stream.write(String(this.count++), {
      file,
      name: [...this.titles["test:start"].slice(0, test.nesting), test.name].join(" > "),
      outcome: isSkipped ? "skipped" : hasFailed ? "failed" : "passed",
      message: describe(error?.cause ?? error),
      seconds: milliseconds / 1000,
    });
  }

  /** As for Node, a file that has no tests, or fails outside them, is a test itself. */
  finish(code) {
    if (code && !this.hasFailure && (this.crash || this.hasEnded)) {
      const outcome = this.crash && this.crash.name !== "AssertionError" ? "error" : "failed";
      this.writeFile(outcome, describe(this.crash ?? `It exited with code ${code}.`));
    } else if (this.hasEnded) {
      this.writeFile(this.count ? null : "passed");
    }
    if (this.hasEnded || (this.crash && !this.running)) this.stream.write("", { end: true });
  }
}

function listen(script) {
  let report;
  if (process.env.NODE_TEST_CONTEXT && script) {
    if (!selector(process.env[VARIABLE])(script)) process.exit(0);
    report = new Report(script);
  }
  let isParent = false;
  const inherited = Object.getPrototypeOf(Readable.prototype);
  Readable.prototype.emit = function (type, test) {
    if (!isParent && typeof type === "string" && type.startsWith("test:") && this.constructor.name === "TestsStream") {
      // The first test of a process that starts one child for each file is such a file, and the children report.
      isParent = !report && (!process.env[VARIABLE] || (/\.[cm]?[jt]sx?$/.test(test.name) && fs.existsSync(test.name)));
      if (!isParent) (report ??= new Report(process.execArgv.includes("--test") ? undefined : script)).hear(type, test);
    }
    return inherited.emit.apply(this, arguments);
  };
}

module.exports = { listen };
