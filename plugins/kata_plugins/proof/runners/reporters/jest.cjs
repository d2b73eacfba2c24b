// A reporter for jest.
const { NEVER_ENDED, Stream, describe } = require("./stream.cjs");

const nameOf = (test) => [...test.ancestorTitles, test.title].join(" > ");

module.exports = class {
  onRunStart() {
    this.stream = new Stream("jest");
    this.counts = new Map();
  }

  onTestFileStart({ path: file }) {
    this.counts.set(file, 0);
    this.stream.write(file, { file, outcome: "error", message: NEVER_ENDED });
  }

  onTestCaseStart({ path: file }, test) {
    this.stream.write(file, { file, name: nameOf(test), outcome: "failed", message: NEVER_ENDED });
  }

  /** These results count only if the file never ends. */
  onTestCaseResult({ path: file }, test) {
    const index = this.counts.get(file) ?? 0;
    this.counts.set(file, index + 1);
    this.record(`${file} ${index}`, file, test);
  }

  onTestFileResult({ path: file, context }, { testResults, testExecError, failureMessage }) {
    for (let index = 0; index < this.counts.get(file); index++) this.stream.write(`${file} ${index}`);
    const project = context.config.displayName?.name;
    testResults.forEach((test, index) => this.record(`${file} ${context.config.id} ${index}`, file, test, project));
    const message = describe(testExecError?.message || failureMessage);
    this.stream.write(file, testExecError ? { file, outcome: "error", message } : {});
  }

  record(key, file, test, project) {
    const outcome =
      test.status === "failed" ? "failed" : test.status === "passed" && !test.failing ? "passed" : "skipped";
    const name = nameOf(test) + (project ? ` [${project}]` : "");
    this.stream.write(key, {
      file,
      name,
      outcome,
      message: describe(test.failureMessages[0]),
      seconds: test.duration / 1000,
    });
  }

  onRunComplete() {
    this.stream?.close();
  }
};
